/* The system calls for which picolibc has its own, and newlib has none. */

#include <errno.h>
#include <newlib.h>

#include "semihosting.h"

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
