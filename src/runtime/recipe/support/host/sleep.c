/* The host cannot make the program wait, so these watch its clock. */

#define _DEFAULT_SOURCE
#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "semihosting.h"

static void wait_for(uint64_t microseconds)
{
    /* The first reading may have been about to change. */
    uint64_t start = __crosskiln_microseconds();
    while (__crosskiln_microseconds() - start <= microseconds) {}
}

WEAK int nanosleep(const struct timespec *time, struct timespec *left)
{
    if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= 1000L * MILLION) {
        errno = EINVAL;
        return -1;
    }
    uint64_t microseconds;
    if (__builtin_mul_overflow(time->tv_sec, MILLION, &microseconds) ||
        __builtin_add_overflow(microseconds, (time->tv_nsec + 999) / 1000, &microseconds))
        microseconds = UINT64_MAX;
    wait_for(microseconds);
    return 0;
}

WEAK int usleep(useconds_t microseconds)
{
    wait_for(microseconds);
    return 0;
}

WEAK unsigned sleep(unsigned seconds)
{
    wait_for((uint64_t)seconds * MILLION);
    return 0;
}
