/* Firmware with start-up code of its own, as vendors write it. It ends with `check()` as its exit code.
   SOURCE names the symbol that the variables are copied from, and SET_UP may set up thread-locals. */

#include <errno.h>
#if __has_include(<picotls.h>)
#include <picotls.h>
#endif
#include <stdint.h>
#include <stdlib.h>

#ifndef SOURCE
#define SOURCE _sidata
#endif
#ifndef SET_UP
#define SET_UP
#endif

extern char SOURCE[], _sdata[], _edata[], _sbss[], _ebss[], _estack[], __tls_base[];
int check(void);

static void leave(uintptr_t code)
{
    uintptr_t block[2] = {0x20026, code};
#if defined(__aarch64__)
    __asm__ volatile("mov x0, #0x20; mov x1, %0; hlt #0xf000" : : "r"(block) : "x0", "x1", "memory");
#elif defined(__riscv)
    __asm__ volatile("li a0, 0x20; mv a1, %0; .balign 16; .option push; .option norvc\n"
                     "slli zero, zero, 31; ebreak; srai zero, zero, 7; .option pop"
                     : : "r"(block) : "a0", "a1", "memory");
#else
    __asm__ volatile("movs r0, #0x20; mov r1, %0; bkpt #0xab" : : "r"(block) : "r0", "r1", "memory");
#endif
}

__attribute__((used)) void start(void)
{
    for (volatile char *to = _sdata, *from = SOURCE; to < _edata;)
        *to++ = *from++;
    for (volatile char *to = _sbss; to < _ebss;)
        *to++ = 0;
    SET_UP;
    leave(check());
}

#if defined(__aarch64__)
__asm__(".section .vectors, \"ax\"; .globl reset; reset: mov x0, #0x300000; msr cpacr_el1, x0; isb\n"
        "ldr x0, =_estack; mov sp, x0; b start; .text");
#elif defined(__riscv)
__asm__(".section .vectors, \"ax\"; .globl reset; reset: la sp, _estack; tail start; .text");
#else
void reset(void)
{
    start();
}
__attribute__((section(".vectors"), used)) const void *const vectors[] = {_estack, reset};
#endif
