
#include <sys/time.h>

/* From C11. It needs the same system call as `time`. */
__attribute__((weak)) int timespec_get(struct timespec *now, int base)
{
    struct timeval coarse;
#if defined(__PICOLIBC__)
    if (base != TIME_UTC || gettimeofday(&coarse, NULL) < 0)
#else
    if (base != TIME_UTC || _gettimeofday_r(_REENT, &coarse, NULL) < 0)
#endif
        return 0;
    now->tv_sec = coarse.tv_sec;
    now->tv_nsec = coarse.tv_usec * 1000;
    return base;
}
