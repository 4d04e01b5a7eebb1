/* `libsemihost.a` for newlib: its system calls, on the host's files. They are weak, so a program can have its own. */

#include <errno.h>
#include <fcntl.h>
#include <newlib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>

#include "semihosting.h"

#if defined(_NANO_FORMATTED_IO) && defined(PRINTS_FLOATS)
/* newlib-nano links these only when something asks for them. */
extern char _printf_float[], _scanf_float[];
__attribute__((used, retain)) static void *const float_conversions[] = {_printf_float, _scanf_float};
#endif

#define STREAMS 3

/* The host seeks only from the start of a file, so the position is kept here. */
static struct file {
    int is_open;
    uintptr_t handle;
    off_t position;
} files[FOPEN_MAX];

static int fail(int error)
{
    errno = error;
    return -1;
}

static struct file *find(int fd)
{
    if (fd >= 0 && fd < STREAMS)
        files[fd] = (struct file){1, __crosskiln_stream(fd), 0};
    return fd >= 0 && fd < FOPEN_MAX && files[fd].is_open ? &files[fd] : NULL;
}

WEAK int _open(const char *path, int flags, ...)
{
    /* The modes are those of `fopen`: "rb" is 1, "wb" 5 and "ab" 9, and "+" adds 2. */
    int access = flags & O_ACCMODE;
    int mode = (flags & O_APPEND ? 9 : flags & (O_TRUNC | O_CREAT) ? 5 : 1);
    mode += access == O_RDWR || (access == O_WRONLY && mode == 1) ? 2 : 0;
    for (int fd = STREAMS; fd < FOPEN_MAX; fd++) {
        if (files[fd].is_open)
            continue;
        intptr_t handle = HOST(HOST_OPEN, (uintptr_t)path, mode, strlen(path));
        if (handle < 0)
            return fail(HOST(HOST_ERRNO, 0));
        files[fd] = (struct file){1, handle, flags & O_APPEND ? HOST(HOST_LENGTH, handle) : 0};
        return fd;
    }
    return fail(EMFILE);
}

WEAK int _close(int fd)
{
    struct file *file = find(fd);
    if (!file)
        return fail(EBADF);
    file->is_open = 0;
    return fd < STREAMS ? 0 : HOST(HOST_CLOSE, file->handle);
}

static ssize_t transfer(uintptr_t operation, int fd, const void *buffer, size_t count)
{
    struct file *file = find(fd);
    if (!file)
        return fail(EBADF);
    ssize_t done = count - HOST(operation, file->handle, (uintptr_t)buffer, count);
    file->position += done;
    return done;
}

WEAK ssize_t _read(int fd, void *buffer, size_t count)
{
    return transfer(HOST_READ, fd, buffer, count);
}

WEAK ssize_t _write(int fd, const void *buffer, size_t count)
{
    return transfer(HOST_WRITE, fd, buffer, count);
}

WEAK off_t _lseek(int fd, off_t offset, int whence)
{
    struct file *file = find(fd);
    if (!file || fd < STREAMS)
        return fail(file ? ESPIPE : EBADF);
    offset += whence == SEEK_CUR ? file->position : whence == SEEK_END ? HOST(HOST_LENGTH, file->handle) : 0;
    if (offset < 0 || HOST(HOST_SEEK, file->handle, offset))
        return fail(EINVAL);
    return file->position = offset;
}

WEAK int _fstat(int fd, struct stat *status)
{
    struct file *file = find(fd);
    if (!file)
        return fail(EBADF);
    *status = (struct stat){.st_mode = fd < STREAMS ? S_IFCHR : S_IFREG, .st_blksize = BUFSIZ};
    status->st_size = fd < STREAMS ? 0 : HOST(HOST_LENGTH, file->handle);
    return 0;
}

WEAK int _stat(const char *path, struct stat *status)
{
    int fd = _open(path, O_RDONLY);
    return fd < 0 ? -1 : _fstat(fd, status) | _close(fd);
}

WEAK int _isatty(int fd)
{
    return fd >= 0 && fd < STREAMS;
}

WEAK int _unlink(const char *path)
{
    return HOST(HOST_REMOVE, (uintptr_t)path, strlen(path)) ? fail(HOST(HOST_ERRNO, 0)) : 0;
}

WEAK int _link(const char *from, const char *to)
{
    return fail(ENOSYS);
}

WEAK int _getentropy(void *buffer, size_t length)
{
    return fail(ENOSYS);
}

WEAK int _gettimeofday(struct timeval *time, void *zone)
{
    *time = (struct timeval){.tv_sec = __crosskiln_call(HOST_TIME, NULL)};
    return 0;
}

WEAK clock_t _times(struct tms *times)
{
    /* The host counts hundredths of a second. */
    *times = (struct tms){.tms_utime = __crosskiln_call(HOST_CLOCK, NULL) * (CLOCKS_PER_SEC / 100)};
    return times->tms_utime;
}

WEAK void _exit(int code)
{
    enum { APPLICATION_EXIT = 0x20026 };
    for (;;)
        HOST(HOST_EXIT, APPLICATION_EXIT, code);
}

WEAK int _getpid(void)
{
    return 1;
}

WEAK int _kill(int pid, int signal)
{
    _exit(128 + signal);
    return 0;
}

WEAK void *_sbrk(ptrdiff_t increment)
{
    extern char end[], __heap_end[];
    static char *top = end;
    if (increment > __heap_end - top)
        return (void *)(intptr_t)fail(ENOMEM);
    top += increment;
    return top - increment;
}
