/* The host does not tell its working folder. GoogleTest stops if it gets no name, and "." serves in any path. */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "semihosting.h"

WEAK char *getcwd(char *buffer, size_t size)
{
    static const char name[] = ".";
    if ((buffer || size) && size < sizeof name) {
        errno = size ? ERANGE : EINVAL;
        return NULL;
    }
    /* As with glibc, the caller may leave the buffer to us. */
    if (!buffer && !(buffer = malloc(size ? size : sizeof name)))
        return NULL;
    return strcpy(buffer, name);
}
