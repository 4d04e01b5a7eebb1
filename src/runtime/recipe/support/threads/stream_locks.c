/*
 * Locking a stream. These are weak, and `lock.c` has empty ones beside its locks that do nothing. So only a program with
 * locks of its own keeps this code. In the archive it comes first, or such a program would get `lock.c` too.
 */

#include <stdio.h>
#include <sys/lock.h>

#if defined(__STDIO_LOCKING)

/* As in `stdio_private.h`: the lock of a stream that writes into a string. */
#define NO_LOCK ((_LOCK_RECURSIVE_T)1)

void __flockfile_init(FILE *stream), __lock_stream(FILE *stream), __unlock_stream(FILE *stream);

__attribute__((weak)) void __lock_stream(FILE *stream)
{
    if (!stream->lock)
        __flockfile_init(stream);
    if (stream->lock != NO_LOCK)
        __lock_acquire_recursive(stream->lock);
}

__attribute__((weak)) void __unlock_stream(FILE *stream)
{
    if (stream->lock != NO_LOCK)
        __lock_release_recursive(stream->lock);
}

#endif
