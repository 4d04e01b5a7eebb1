
/* Sets `errno`, unless that is thread-local and the program lacks `_set_tls`. So it links no thread-local itself. */
#ifdef __cplusplus
extern "C"
#endif
void __set_errno_if_usable(int __error);
