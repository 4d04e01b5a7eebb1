/* compiler-rt's writer of `.gcda` files, on the host's files. It has one of them open at a time. */

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "InstrProfiling.h"
#include "InstrProfilingUtil.h"
#include "host.h"

__asm__(".globl __crosskiln_has_gcov, __crosskiln_profile_exit; .set __crosskiln_has_gcov, 1");

static intptr_t handle;
static const char *path = "*.gcda";

/* compiler-rt does not test for this. */
static void *allocated(void *block)
{
    if (!block) {
        __crosskiln_profile_fail(path, "the heap is too small");
        __builtin_trap();
    }
    return block;
}

static int open_data(int flags)
{
    handle = open_on_host(path, (flags & O_CREAT ? MODE_WRITE : MODE_READ) + MODE_UPDATE);
    return handle < 0 ? -1 : 0;
}

static void *read_data(size_t size)
{
    void *bytes = allocated(malloc(size));
    HOST(HOST_READ, handle, (uintptr_t)bytes, size);
    return bytes;
}

static void write_data(const void *bytes, size_t size)
{
    if (HOST(HOST_SEEK, handle, 0) || write_to_host(handle, bytes, size))
        __crosskiln_profile_fail(path, "the host did not take all of it");
}

#undef errno
#undef fprintf
#define errno 0
#define fprintf(...) __crosskiln_profile_fail(path, "the host cannot open it, or it is damaged")
#define malloc(size) allocated(malloc((size) + 1))
#define realloc(block, size) allocated(realloc(block, size))
#define strdup(text) strcpy(malloc(strlen(text)), text)
#define open(name, flags, ...) open_data(flags)
#define fdopen(...) ((FILE *)&handle)
#define fseek(...) ((void)0)
#define ftell(file) HOST(HOST_LENGTH, handle)
#define mmap(address, size, ...) read_data(size)
#define munmap(bytes, size) (write_data(bytes, size), free(bytes), 0)
#define fwrite(bytes, size, count, file) write_data(bytes, (size) * (count))
#define fflush(file) ((void)0)
#define fclose(file) HOST(HOST_CLOSE, handle)
#define fork() -1
#define getpid() 0
#define lprofLockFd(fd) ((void)0)
#define lprofUnlockFd(fd) ((void)0)
#define lprofGetPathPrefix(...) NULL
#define lprofApplyPathPrefix(...) ((void)0)
#define __llvm_profile_recursive_mkdir(name) ((void)0)
/* `exit.c` takes the place of these, since start-up code need not run destructors. */
#define atexit(handler) ((void)0)
#define lprofAtExit(handler) ((void)0)
#define destructor(priority) unused

#define llvm_gcda_start_file __crosskiln_gcov_start_file
#define __gcov_dump __crosskiln_gcov_dump
#include "GCDAProfiling.c"
#undef llvm_gcda_start_file

/* A file from another build of the source has another size, and merging with it would overrun its copy in memory. */
HIDDEN void llvm_gcda_start_file(const char *name, uint32_t version, uint32_t checksum)
{
    path = name;
    if (open_data(0) == 0) {
        uint32_t header[3] = {0};
        HOST(HOST_READ, handle, (uintptr_t)header, sizeof header);
        HOST(HOST_CLOSE, handle);
        if (header[1] != version || header[2] != checksum)
            HOST(HOST_REMOVE, (uintptr_t)name, strlen(name));
    }
    __crosskiln_gcov_start_file(name, version, checksum);
}

HIDDEN void __crosskiln_gcov_at_exit(void)
{
    __crosskiln_gcov_dump();
}
