/* The system calls for which picolibc has its own, and newlib has none. */

#include <errno.h>
#include <newlib.h>

#include "semihosting.h"

#if defined(_NANO_FORMATTED_IO) && defined(PRINTS_FLOATS)
/* newlib-nano links these only when something asks for them. */
extern char _printf_float[], _scanf_float[];
__attribute__((used, retain)) static void *const float_conversions[] = {_printf_float, _scanf_float};
#endif

static int fail(int error)
{
    errno = error;
    return -1;
}

WEAK int _link(const char *from, const char *to)
{
    return fail(ENOSYS);
}

WEAK void _exit(int code)
{
    enum { APPLICATION_EXIT = 0x20026 };
    for (;;)
        HOST(HOST_EXIT, APPLICATION_EXIT, code);
}

WEAK int _getpid(void)
{
    return 1;
}

WEAK int _kill(int pid, int signal)
{
    _exit(128 + signal);
    return 0;
}

WEAK void *_sbrk(ptrdiff_t increment)
{
    extern char end[], __heap_end[];
    static char *top = end;
    if (increment > __heap_end - top)
        return (void *)(intptr_t)fail(ENOMEM);
    top += increment;
    return top - increment;
}
