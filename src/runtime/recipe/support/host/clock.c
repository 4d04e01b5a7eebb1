/* The host's clocks. */

#define _DEFAULT_SOURCE
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "lock.h"
#include "semihosting.h"

/* The host's ticks are optional, and its other clock counts hundredths of a second. */
uint64_t __crosskiln_microseconds(void)
{
    uintptr_t words[2] = {0, 0};
    intptr_t rate = __crosskiln_call(HOST_TICK_RATE, NULL);
    if (rate <= 0 || __crosskiln_call(HOST_ELAPSED, words))
        return (uint64_t)__crosskiln_call(HOST_CLOCK, NULL) * (MILLION / 100);
    uint64_t ticks = sizeof words[0] == 8 ? words[0] : words[0] | (uint64_t)words[1] << 32;
    return ticks / rate * MILLION + ticks % rate * MILLION / rate;
}

WEAK clock_t SYSTEM_CALL(times)(struct tms *times)
{
    clock_t ticks = __crosskiln_microseconds() / (MILLION / CLK_TCK);
    if (times)
        *times = (struct tms){.tms_utime = ticks};
    return ticks;
}

/* The host gives the date in whole seconds, so it is asked once and the ticks count on from there. */
WEAK int SYSTEM_CALL(gettimeofday)(struct timeval *time, void *zone)
{
    static uint64_t start;
    lock();
    uint64_t elapsed = __crosskiln_microseconds();
    if (!start)
        start = (uint64_t)(uintptr_t)__crosskiln_call(HOST_TIME, NULL) * MILLION - elapsed;
    unlock();
    *time = (struct timeval){(start + elapsed) / MILLION, (start + elapsed) % MILLION};
    return 0;
}
