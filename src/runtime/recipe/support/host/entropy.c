/* Random bytes from the host. picolibc's own would give the time of day. */

#include <errno.h>

#include "semihosting.h"

WEAK int SYSTEM_CALL(getentropy)(void *buffer, size_t length)
{
    static const char device[] = "/dev/urandom";
    intptr_t handle = HOST(HOST_OPEN, (uintptr_t)device, MODE_READ, sizeof device - 1);
    int is_filled = handle >= 0 && HOST(HOST_READ, handle, (uintptr_t)buffer, length) == 0;
    if (handle >= 0)
        HOST(HOST_CLOSE, handle);
    if (is_filled)
        return 0;
    SET_ERRNO(ENOSYS);
    return -1;
}
