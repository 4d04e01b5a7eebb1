/* The table of descriptors, and their duplicates. */

#include "descriptors.h"

static struct file files[DESCRIPTORS], *table[DESCRIPTORS];

static int fail(int error)
{
    errno = error;
    return -1;
}

/* The callers of these two hold the lock. */
static int free_descriptor(void)
{
    __crosskiln_files = table;
    for (int fd = STREAMS; fd < DESCRIPTORS; fd++)
        if (!table[fd])
            return fd;
    return fail(EMFILE);
}

/* While a descriptor is free, so is a file. */
static struct file *new_file(uintptr_t handle, int abilities)
{
    struct file *file = files;
    while (file->descriptors)
        file++;
    *file = (struct file){handle, 0, abilities | IS_STREAM, 1};
    return file;
}

int __crosskiln_new_descriptor(void)
{
    lock();
    int fd = free_descriptor();
    if (fd >= 0)
        table[fd] = new_file(0, 0);
    unlock();
    return fd;
}

ssize_t SYSTEM_CALL(write)(int fd, const void *buffer, size_t count);

/* picolibc's standard streams have this too, and write through it once it is set. */
WEAK ssize_t (*__crosskiln_write_redirected)(int fd, const void *buffer, size_t count);

static void duplicate(int from, int to)
{
    __crosskiln_files = table;
    release(to);
    if (table[from])
        (table[to] = table[from])->descriptors++;
    else
        table[to] = new_file(__crosskiln_stream(from), from ? CAN_WRITE : CAN_READ);
}

WEAK int dup(int fd)
{
    lock();
    int copy = is_open(fd) ? free_descriptor() : fail(EBADF);
    if (copy >= 0)
        duplicate(fd, copy);
    unlock();
    return copy;
}

WEAK int dup2(int fd, int copy)
{
    lock();
    if (!is_open(fd) || copy < 0 || copy >= DESCRIPTORS)
        copy = fail(EBADF);
    else if (copy != fd)
        duplicate(fd, copy);
    if (is_standard(copy))
        __crosskiln_write_redirected = SYSTEM_CALL(write);
    unlock();
    return copy;
}
