/* Opening, seeking and naming the host's files. */

#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "descriptors.h"

static int fail(int error)
{
    errno = error;
    return -1;
}

/* Every system has the same numbers up to ERANGE. Those above are Linux's. */
static int host_error(void)
{
    intptr_t number = __crosskiln_call(HOST_ERRNO, NULL);
    switch (number) {
    case 36: return ENAMETOOLONG;
    case 38: return ENOSYS;
    case 39: return ENOTEMPTY;
    case 40: return ELOOP;
    case 75: return EOVERFLOW;
    case 122: return EDQUOT;
    default: return number > 0 && number <= ERANGE ? number : EIO;
    }
}

/* A handle, or an error's number negated. */
static intptr_t host_open(const char *path, int mode)
{
    intptr_t handle = HOST(HOST_OPEN, (uintptr_t)path, mode, strlen(path));
    return handle < 0 ? -host_error() : handle;
}

/* Opens the file only to see whether that works, or to create it. */
static intptr_t touch(const char *path, int mode)
{
    intptr_t handle = host_open(path, mode);
    return handle < 0 ? handle : HOST(HOST_CLOSE, handle) ? -EIO : 0;
}

/* Of the host's modes, "r" never creates, "w" always empties and "a" never writes in place. `open` needs a mix. */
static intptr_t open_with(const char *path, int flags)
{
    int writes = (flags & O_ACCMODE) != O_RDONLY;
    int update = (flags & O_ACCMODE) == O_RDWR ? MODE_UPDATE : 0;
    int in_place = MODE_READ + (writes ? MODE_UPDATE : 0);
    if ((flags & O_CREAT) && (flags & O_EXCL)) {
        intptr_t found = touch(path, MODE_READ);
        if (found != -ENOENT)
            return found ? found : -EEXIST;
    }
    if (writes && (flags & O_TRUNC)) {
        intptr_t found = flags & O_CREAT ? 0 : touch(path, in_place);
        return found ? found : host_open(path, MODE_WRITE + update);
    }
    if (writes && (flags & O_CREAT) && (flags & O_APPEND))
        return host_open(path, MODE_APPEND + update);
    intptr_t handle = host_open(path, in_place);
    if (handle != -ENOENT || !(flags & O_CREAT))
        return handle;
    intptr_t created = touch(path, MODE_APPEND);
    return created ? created : host_open(path, in_place);
}

WEAK int SYSTEM_CALL(open)(const char *path, int flags, ...)
{
    /* The host cannot say whether a path is a folder or a link. */
    if (flags & (O_DIRECTORY | O_NOFOLLOW))
        return fail(ENOTSUP);
    int fd = __crosskiln_new_descriptor();
    if (fd < 0)
        return -1;
    intptr_t handle = open_with(path, flags);
    if (handle < 0) {
        release(fd);
        return fail(-handle);
    }
    int access = flags & O_ACCMODE;
    int abilities = (access != O_WRONLY ? CAN_READ : 0) | (access != O_RDONLY ? CAN_WRITE : 0);
    *find_file(fd) = (struct file){handle, 0, abilities | (flags & O_APPEND ? APPENDS : 0), 1};
    return fd;
}

/* Negative if a word cannot hold it. */
static intptr_t length_of(struct file *file)
{
    intptr_t length = HOST(HOST_LENGTH, file->handle);
    /* A 32-bit target gets only the low bits. A byte beyond that length gives it away, unless the file has grown. */
    if (sizeof length == 4 && length > 0 && (file->abilities & CAN_READ) && !HOST(HOST_SEEK, file->handle, length)) {
        char byte;
        if (!HOST(HOST_READ, file->handle, (uintptr_t)&byte, 1) && HOST(HOST_LENGTH, file->handle) == length)
            length = -1;
        HOST(HOST_SEEK, file->handle, file->position);
    }
    return length;
}

WEAK off_t SYSTEM_CALL(lseek)(int fd, off_t offset, int whence)
{
    struct file *file = find_plain_file(fd);
    if (!file)
        return fail(is_open(fd) ? ESPIPE : EBADF);
    if (whence != SEEK_SET && whence != SEEK_CUR && whence != SEEK_END)
        return fail(EINVAL);
    intptr_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? file->position : length_of(file);
    /* A position is one word, so a 32-bit target reaches 2 GiB. */
    intptr_t position;
    if (from < 0 || __builtin_add_overflow(from, offset, &position))
        return fail(EOVERFLOW);
    if (position < 0)
        return fail(EINVAL);
    if (HOST(HOST_SEEK, file->handle, position))
        return fail(host_error());
    return file->position = position;
}

WEAK int SYSTEM_CALL(fstat)(int fd, struct stat *status)
{
    if (!is_open(fd))
        return fail(EBADF);
    struct file *file = find_plain_file(fd);
    intptr_t length = file ? length_of(file) : 0;
    if (length < 0)
        return fail(EOVERFLOW);
    *status = (struct stat){.st_mode = file ? S_IFREG : S_IFCHR, .st_size = length, .st_blksize = BUFSIZ};
    return 0;
}

#if defined(FOR_PICOLIBC) && __PICOLIBC__ * 10000 + __PICOLIBC_MINOR__ * 100 + __PICOLIBC_PATCHLEVEL__ < 10812
/* picolibc's own would take the descriptor for a handle. Later releases have no such call. */
WEAK int fstat64(int fd, struct stat64 *status)
{
    struct stat plain;
    if (fstat(fd, &plain))
        return -1;
    *status = (struct stat64){.st_mode = plain.st_mode, .st_size = plain.st_size, .st_blksize = plain.st_blksize};
    return 0;
}
#endif

static int is_folder(const char *path)
{
    enum { LONGEST_PATH = 4096 };
    size_t length = strlen(path);
    if (length >= LONGEST_PATH)
        return 0;
    char itself[length + sizeof "/."];
    strcpy(stpcpy(itself, path), "/.");
    return !touch(itself, MODE_READ);
}

int SYSTEM_CALL(close)(int fd);

WEAK int SYSTEM_CALL(stat)(const char *path, struct stat *status)
{
    int fd = SYSTEM_CALL(open)(path, O_RDONLY);
    if (fd < 0)
        return -1;
    int outcome = SYSTEM_CALL(fstat)(fd, status);
    /* A program's own `open` may give files that are not the host's. */
    if (!outcome && find_file(fd) && is_folder(path))
        status->st_mode = S_IFDIR;
    return SYSTEM_CALL(close)(fd) | outcome;
}

WEAK int SYSTEM_CALL(unlink)(const char *path)
{
    return HOST(HOST_REMOVE, (uintptr_t)path, strlen(path)) ? fail(host_error()) : 0;
}

/* newlib's own would need hard links, and picolibc has none. */
WEAK int rename(const char *from, const char *to)
{
    return HOST(HOST_RENAME, (uintptr_t)from, strlen(from), (uintptr_t)to, strlen(to)) ? fail(host_error()) : 0;
}
