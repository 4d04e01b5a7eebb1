/* picolibc's own gives the rate of the host's ticks, in which our `times` does not count. */

#define _DEFAULT_SOURCE
#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "semihosting.h"

WEAK long sysconf(int name)
{
    if (name == _SC_CLK_TCK)
        return CLK_TCK;
    errno = EINVAL;
    return -1;
}
