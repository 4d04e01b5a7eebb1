
#include <errno.h>

/* It is beside `_set_tls`, so that only programs with a thread pointer have it. */
void __store_errno(int error);

void __store_errno(int error)
{
    errno = error;
}
