
#include <string.h>

int __stdio_flags(const char *mode, int *open_flags);

/* C11's "x" refuses a file that exists. */
int __stdio_flags(const char *mode, int *open_flags)
{
    int access = __plain___stdio_flags(mode, open_flags);
    if (access && *mode != 'r' && strchr(mode, 'x'))
        *open_flags |= O_EXCL;
    return access;
}
