#include <features.h>

/* On Arm the fork calls the host with `svc`, even on the M profile, where no host listens for that. */
static inline long host(long operation, long a, long b, long c)
{
    long block[] = {a, b, c};
#if defined(__aarch64__)
    register long result __asm__("x0") = operation, *argument __asm__("x1") = block;
    __asm__ volatile("hlt #0xf000" : "+r"(result), "+r"(argument) : : "memory");
#else
    register long result __asm__("r0") = operation, *argument __asm__("r1") = block;
#if defined(__thumb__)
    __asm__ volatile("svc #0xab" : "+r"(result), "+r"(argument) : : "memory", "lr");
#else
    __asm__ volatile("svc #0x123456" : "+r"(result), "+r"(argument) : : "memory", "lr");
#endif
#endif
    return result;
}

enum { OPEN = 1, CLOSE = 2, WRITE = 5, READ = 6 };

#if defined(__aarch64__)
/* Named weakly, so that only `-u _sys_write` links them. */
weak long _sys_open(const char *name, int mode), _sys_write(int fd, const void *bytes, long count);
#else
#define _sys_open(name, mode) host(OPEN, (long)(name), mode, sizeof name - 1)
#define _sys_write(fd, bytes, count) host(WRITE, fd, (long)(bytes), count)
#endif
