/* The host's files, without the C library's system calls, which firmware may have replaced with its own. */

/* Under its usual name, the trap tells that the firmware has chosen semihosting. */
#define __crosskiln_call __crosskiln_profile_call
#define __crosskiln_stream __crosskiln_profile_stream
#include "semihosting.h"

static inline intptr_t open_on_host(const char *path, int mode)
{
    return HOST(HOST_OPEN, (uintptr_t)path, mode, strlen(path));
}

/* Returns 0 if all was written. */
static inline int write_to_host(intptr_t file, const void *bytes, size_t count)
{
    return HOST(HOST_WRITE, file, (uintptr_t)bytes, count) != 0;
}

/* Prints an error about a file, and returns -1. */
HIDDEN int __crosskiln_profile_fail(const char *path, const char *cause);
