/* A vendor's system calls, which are weak. They reach QEMU without the toolchain's help. */

#include <stdint.h>

static intptr_t host(uintptr_t operation, const void *argument)
{
#if defined(__aarch64__)
    register uintptr_t first __asm__("x0") = operation, second __asm__("x1") = (uintptr_t)argument;
#define TRAP "hlt #0xf000"
#elif defined(__riscv)
    register uintptr_t first __asm__("a0") = operation, second __asm__("a1") = (uintptr_t)argument;
#define TRAP ".balign 16; .option push; .option norvc; slli zero, zero, 31; ebreak; srai zero, zero, 7; .option pop"
#else
    register uintptr_t first __asm__("r0") = operation, second __asm__("r1") = (uintptr_t)argument;
#if __ARM_ARCH_PROFILE == 'M'
#define TRAP "bkpt #0xab"
#else
#define TRAP "svc #0x123456"
#endif
#endif
    __asm__ volatile(TRAP : "+r"(first) : "r"(second) : "memory");
    return first;
}

__attribute__((weak)) int _write(int file, const char *text, int length)
{
    static uintptr_t console;
    if (!console)
        console = host(0x01, (uintptr_t[]){(uintptr_t)":tt", 4, 3}) + 1;
    return length - host(0x05, (uintptr_t[]){console - 1, (uintptr_t)text, length});
}

__attribute__((weak)) int _read(int file, char *text, int length)
{
    static const char *next = "2.5\n";
    return *next && length ? (*text = *next++, 1) : 0;
}

__attribute__((weak)) void _exit(int code)
{
    for (;;)
        host(0x20, (uintptr_t[]){0x20026, code});
}
