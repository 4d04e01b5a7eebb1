
#if defined(__STDIO_LOCKING)
/* These take the place of the ones in `stream_locks.c`. */
void __lock_stream(void *stream), __unlock_stream(void *stream) __attribute__((alias("__lock_stream")));
void __lock_stream(void *stream) { (void)stream; }
#endif
