/* Where reports go unless the program defines this itself. */

#include <stdio.h>
#include <unistd.h>

__attribute__((weak)) void __ubsan_write(const char *text, size_t length)
{
#if defined(__PICOLIBC__)
    /* Firmware for picolibc has streams of its own, and need not have `write`. */
    while (length--)
        fputc(*text++, stderr);
    fflush(stderr);
#else
    for (ssize_t done; length && (done = write(2, text, length)) > 0; length -= done)
        text += done;
#endif
}
