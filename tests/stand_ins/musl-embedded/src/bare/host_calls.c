#include <string.h>

#include "host.h"

#if defined(__aarch64__)
/* It takes the handle of the console to be 1, without opening it. */
long _sys_open(const char *name, int mode)
{
    return strcmp(name, ":tt") ? host(OPEN, (long)name, mode, strlen(name)) : 1;
}

long _sys_write(int fd, const void *bytes, long count)
{
    return host(WRITE, fd, (long)bytes, count);
}
#endif
