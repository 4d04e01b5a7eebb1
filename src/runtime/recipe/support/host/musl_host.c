/* Completes musl-embedded's own semihosting, which opens only stdout, and has no way to end a program. */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "semihosting.h"

/* The start of musl's FILE, in which its streams keep the host's handle as their descriptor. */
struct stream {
    unsigned flags;
    void *before_descriptor[14];
    int descriptor;
};

WEAK void __crosskiln_open_streams(void)
{
    FILE *const streams[] = {stdin, stdout, stderr};
    for (int number = 0; number < 3; number++)
        ((struct stream *)streams[number])->descriptor = __crosskiln_stream(number);
}

WEAK void _Exit(int code)
{
    enum { APPLICATION_EXIT = 0x20026 };
    for (;;)
        HOST(HOST_EXIT, APPLICATION_EXIT, code);
}

WEAK void abort(void)
{
    _Exit(128 + SIGABRT);
}

#if defined(__aarch64__)

/* The library names its calls to the host weakly, so nothing else would link them. */
__asm__(".globl _sys_write");

/* The library's own takes the handle of stdout to be 1, without opening it. */
WEAK long _sys_open(const char *name, int mode)
{
    return strcmp(name, ":tt") ? HOST(HOST_OPEN, (uintptr_t)name, mode, strlen(name)) : __crosskiln_stream(mode / 4);
}

#elif __ARM_ARCH_PROFILE == 'M'

/* The library calls the host with `svc`, and on this profile a host listens only for `bkpt`. */
__attribute__((used)) static void pass_to_host(uintptr_t *saved)
{
    const uint8_t *after_call = (const uint8_t *)saved[6];
    /* Any other number is a system call of Linux's. */
    if (after_call[-2] != 0xab)
        __builtin_trap();
    saved[0] = __crosskiln_call(saved[0], (uintptr_t *)saved[1]);
}

/* Bit 2 of the link register says which stack holds the saved registers. */
WEAK __attribute__((naked)) void SVC_Handler(void)
{
    __asm__("mov r1, lr; mrs r0, msp; lsls r1, r1, #29; bpl 1f; mrs r0, psp\n"
            "1: ldr r1, =pass_to_host; bx r1; .ltorg");
}

#endif
