/* Calls to the host, as Arm's semihosting specification defines them. RISC-V uses the same. */

#include <stddef.h>
#include <stdint.h>

/* A program can have its own of each system call. */
#define WEAK __attribute__((weak))

#if defined(FOR_PICOLIBC)
#define SYSTEM_CALL(name) name
/* For the calls that firmware without thread-locals may make. */
#define SET_ERRNO(error) __set_errno_if_usable(error)
#else
#define SYSTEM_CALL(name) _##name
#define SET_ERRNO(error) (errno = (error))
#endif

enum {
    HOST_OPEN = 0x01,
    HOST_CLOSE = 0x02,
    HOST_WRITE = 0x05,
    HOST_READ = 0x06,
    HOST_IS_TERMINAL = 0x09,
    HOST_SEEK = 0x0a,
    HOST_LENGTH = 0x0c,
    HOST_REMOVE = 0x0e,
    HOST_RENAME = 0x0f,
    HOST_CLOCK = 0x10,
    HOST_TIME = 0x11,
    HOST_ERRNO = 0x13,
    HOST_COMMAND_LINE = 0x15,
    HOST_EXIT = 0x20,
    HOST_ELAPSED = 0x30,
    HOST_TICK_RATE = 0x31,
};

/* The modes of HOST_OPEN are those of `fopen`: "rb", "wb" and "ab", and what "+" adds. */
enum { MODE_READ = 1, MODE_WRITE = 5, MODE_APPEND = 9, MODE_UPDATE = 2 };

/* An operation takes a block of words, which it may also write to. */
intptr_t __crosskiln_call(uintptr_t operation, uintptr_t *block);
#define HOST(operation, ...) __crosskiln_call(operation, (uintptr_t[]){__VA_ARGS__})

/* The host's handle for its stdin, stdout or stderr. */
uintptr_t __crosskiln_stream(int number);

#define MILLION 1000000
/* Since the program started. */
uint64_t __crosskiln_microseconds(void);
