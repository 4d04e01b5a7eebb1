/* File descriptors. The host seeks only from the start of a file and may ignore append mode, so both are kept here. */

#include <errno.h>
#include <fcntl.h>
#include <sys/types.h>

#include "semihosting.h"

/* Descriptors below this are the host's stdin, stdout and stderr. */
#define STREAMS 3
#define MOST_FILES 64

enum { CAN_READ = 1, CAN_WRITE = 2, APPENDS = 4 };

struct file {
    uintptr_t handle;
    intptr_t position;
    /* None, if the descriptor is free. */
    unsigned char abilities;
};

/* MOST_FILES of them. `open` supplies the table, so a program that only prints goes without. */
extern struct file *__crosskiln_files;

static inline int is_stream(int fd)
{
    return fd >= 0 && fd < STREAMS;
}

static inline struct file *find_file(int fd)
{
    if (!__crosskiln_files || fd < STREAMS || fd >= STREAMS + MOST_FILES)
        return NULL;
    struct file *file = &__crosskiln_files[fd - STREAMS];
    return file->abilities ? file : NULL;
}
