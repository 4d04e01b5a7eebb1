/* File descriptors. The host seeks only from the start of a file and may ignore append mode, so both are kept here. */

#include <errno.h>
#include <fcntl.h>
#include <sys/types.h>

#include "lock.h"
#include "semihosting.h"

/* Descriptors below this are the host's stdin, stdout and stderr, unless `dup2` has given them a file. */
#define STREAMS 3
#define DESCRIPTORS (STREAMS + 64)

/* A duplicate of one of the host's streams IS_STREAM. It has no position, and its handle stays open. */
enum { CAN_READ = 1, CAN_WRITE = 2, APPENDS = 4, IS_STREAM = 8 };

struct file {
    uintptr_t handle;
    intptr_t position;
    unsigned char abilities;
    /* How many refer to the file. With none, it is free. */
    unsigned char descriptors;
};

/* The file of each descriptor. The first `open` or `dup` supplies the table, so a program that only prints goes without. */
extern struct file **__crosskiln_files;

/* Returns a descriptor with a new file, which is a stream without abilities until it is filled in. */
int __crosskiln_new_descriptor(void);

static inline int is_standard(int fd)
{
    return fd >= 0 && fd < STREAMS;
}

static inline struct file *find_file(int fd)
{
    return __crosskiln_files && fd >= 0 && fd < DESCRIPTORS ? __crosskiln_files[fd] : NULL;
}

/* The file, unless it is a stream. */
static inline struct file *find_plain_file(int fd)
{
    struct file *file = find_file(fd);
    return file && !(file->abilities & IS_STREAM) ? file : NULL;
}

static inline int is_open(int fd)
{
    return is_standard(fd) || find_file(fd);
}

/* Frees the descriptor, and closes the file if it was the last. Returns whether the host failed to. */
static inline int release(int fd)
{
    int has_failed = 0;
    lock();
    struct file *file = find_file(fd);
    if (file) {
        __crosskiln_files[fd] = NULL;
        if (!--file->descriptors && !(file->abilities & IS_STREAM))
            has_failed = HOST(HOST_CLOSE, file->handle) != 0;
    }
    unlock();
    return has_failed;
}
