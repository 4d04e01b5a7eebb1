/* Calls that need no more than `stat`, `open` and `unlink`, be those the host's or the program's. */

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system.h"

static int fail(int error)
{
    SET_ERRNO(error);
    return -1;
}

WEAK int access(const char *path, int mode)
{
    struct stat status;
    if (mode & ~(R_OK | W_OK | X_OK))
        return fail(EINVAL);
    if (stat(path, &status))
        return -1;
    /* Only trying would tell whether a file runs, or a folder takes a new file. */
    if (mode & (S_ISDIR(status.st_mode) ? W_OK : X_OK))
        return fail(ENOSYS);
    if (mode == F_OK || S_ISDIR(status.st_mode))
        return 0;
    int fd = open(path, !(mode & W_OK) ? O_RDONLY : mode & R_OK ? O_RDWR : O_WRONLY);
    return fd < 0 ? -1 : close(fd);
}

/* The host's `unlink` is C's `remove`, which takes an empty folder too. */
WEAK int rmdir(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return -1;
    return S_ISDIR(status.st_mode) ? unlink(path) : fail(ENOTDIR);
}
