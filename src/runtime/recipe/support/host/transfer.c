/* Reading, writing and closing. */

#include "descriptors.h"

struct file **__crosskiln_files;

static int fail(int error)
{
    SET_ERRNO(error);
    return -1;
}

WEAK ssize_t __crosskiln_read_input(void *buffer, size_t count)
{
#if defined(FOR_PICOLIBC)
    enum { HOST_READ_CONSOLE = 0x07 };
    if (count)
        *(char *)buffer = __crosskiln_call(HOST_READ_CONSOLE, NULL);
    return count != 0;
#else
    return count - HOST(HOST_READ, __crosskiln_stream(0), (uintptr_t)buffer, count);
#endif
}

/* The host answers with the number of bytes that it did not transfer, also when it fails. */
static size_t transfer(uintptr_t operation, uintptr_t handle, const void *buffer, size_t count)
{
    size_t left = HOST(operation, handle, (uintptr_t)buffer, count);
    return left < count ? count - left : 0;
}

WEAK ssize_t SYSTEM_CALL(read)(int fd, void *buffer, size_t count)
{
    struct file *file = find_file(fd);
    if (file ? !(file->abilities & CAN_READ) : fd != 0)
        return fail(EBADF);
    if (!file || (file->abilities & IS_STREAM))
        return __crosskiln_read_input(buffer, count);
    size_t done = transfer(HOST_READ, file->handle, buffer, count);
    /* A folder opens and has a length, but gives no byte. */
    if (count && !done && !file->position && HOST(HOST_LENGTH, file->handle) > 0)
        return fail(EIO);
    file->position += done;
    return done;
}

WEAK ssize_t SYSTEM_CALL(write)(int fd, const void *buffer, size_t count)
{
    struct file *file = find_file(fd);
    if (file ? !(file->abilities & CAN_WRITE) : fd != 1 && fd != 2)
        return fail(EBADF);
    if (file && (file->abilities & APPENDS)) {
        /* A pipe or a device has no end to seek to. */
        intptr_t length = HOST(HOST_LENGTH, file->handle);
        if (length >= 0 && HOST(HOST_SEEK, file->handle, length) == 0)
            file->position = length;
    }
    size_t done = transfer(HOST_WRITE, file ? file->handle : __crosskiln_stream(fd), buffer, count);
    if (count && !done)
        return fail(EIO);
    if (file)
        file->position += done;
    return done;
}

WEAK int SYSTEM_CALL(close)(int fd)
{
    if (!is_open(fd))
        return fail(EBADF);
    return release(fd) ? fail(EIO) : 0;
}

WEAK int SYSTEM_CALL(isatty)(int fd)
{
    struct file *file = find_file(fd);
    if (is_open(fd) && HOST(HOST_IS_TERMINAL, file ? file->handle : __crosskiln_stream(fd)) == 1)
        return 1;
    fail(is_open(fd) ? ENOTTY : EBADF);
    return 0;
}
