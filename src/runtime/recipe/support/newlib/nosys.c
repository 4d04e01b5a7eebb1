/* `libnosys.a`: newlib's system calls for a program that has no system. Firmware defines those that it has. */

#include <errno.h>
#include <stddef.h>

#define WEAK __attribute__((weak))

static int unsupported(void)
{
    errno = ENOSYS;
    return -1;
}

#define UNSUPPORTED(name) WEAK __attribute__((alias("unsupported"))) int name(void)
UNSUPPORTED(_close);
UNSUPPORTED(_execve);
UNSUPPORTED(_fork);
UNSUPPORTED(_fstat);
UNSUPPORTED(_getentropy);
UNSUPPORTED(_getpid);
UNSUPPORTED(_gettimeofday);
UNSUPPORTED(_kill);
UNSUPPORTED(_link);
UNSUPPORTED(_open);
UNSUPPORTED(_stat);
UNSUPPORTED(_unlink);
UNSUPPORTED(_wait);

static long unsupported_long(void)
{
    return unsupported();
}

#define UNSUPPORTED_LONG(name) WEAK __attribute__((alias("unsupported_long"))) long name(void)
UNSUPPORTED_LONG(_lseek);
UNSUPPORTED_LONG(_read);
UNSUPPORTED_LONG(_times);
UNSUPPORTED_LONG(_write);

WEAK int _isatty(int fd)
{
    return 0;
}

WEAK void _exit(int code)
{
    for (;;)
        __asm__ volatile("");
}

/* Vendors' linker scripts define `end`, and seldom the heap's limit. */
WEAK void *_sbrk(ptrdiff_t increment)
{
    extern char end[], __heap_end[] WEAK;
    static char *top = end;
    if (__heap_end && increment > __heap_end - top) {
        errno = ENOMEM;
        return (void *)-1;
    }
    top += increment;
    return top - increment;
}
