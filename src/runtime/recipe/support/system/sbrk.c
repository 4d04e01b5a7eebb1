/* newlib's heap. Vendors' linker scripts define `end`, and seldom a limit. */

#include "system.h"

WEAK void *_sbrk(ptrdiff_t increment)
{
    extern char end[], __heap_end[] WEAK;
    /* A pointer in memory needs no GOT. */
    static char *const volatile stated_limit = __heap_end;
    static char *top = end;
    char here, *limit = stated_limit;
    /* A stack below the heap's top is a thread's, or in another memory, and so is no limit. */
    if (!limit && (size_t)&here > (size_t)top)
        limit = &here;
    if (limit && increment > 0 && (size_t)top + increment > (size_t)limit) {
        SET_ERRNO(ENOMEM);
        return (void *)-1;
    }
    top += increment;
    return top - increment;
}
