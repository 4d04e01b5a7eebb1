
/* newlib declares this only for systems that have all of POSIX's timers. */
#if __POSIX_VISIBLE >= 199309 && !defined(_POSIX_TIMERS) && !defined(_NANOSLEEP_DECLARED)
#define _NANOSLEEP_DECLARED
_BEGIN_STD_C
int nanosleep(const struct timespec *, struct timespec *);
_END_STD_C
#endif
