/* `_sbrk` is the program's, as with newlib, or else the library's, which is in a member of its own. */

#include <stddef.h>

void *sbrk(ptrdiff_t increment), *_sbrk(ptrdiff_t increment);

void *sbrk(ptrdiff_t increment)
{
    return _sbrk(increment);
}
