#include "pthread_impl.h"

int *__errno_location(void)
{
#if defined(STANDALONE_ERRNO)
    static int number;
    return &number;
#else
    return &__pthread_self()->errno_val;
#endif
}

weak_alias(__errno_location, ___errno_location);
