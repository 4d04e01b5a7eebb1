/*
 * Start-up code for a linker script that was written for GCC.
 *
 * Like GCC's it has no vectors, copies no `.data` and enables no unit: the program's reset code or a loader has done
 * that. With SEMIHOSTED it also asks the host for the arguments, and for a stack if the script names none.
 */

#include <stdint.h>
#include <stdlib.h>

#include "outermost.h"

#define WEAK __attribute__((weak))
#define NAKED __attribute__((naked))
/* Scripts that place `_start` first, for a loader, rely on its being in the first object's plain `.text`. */
#define FIRST __attribute__((section(".text")))

#if defined(__riscv)
#define BSS_START __bss_start
#define BSS_END _end
#else
#define BSS_START __bss_start__
#define BSS_END __bss_end__
#endif

extern char BSS_START[], BSS_END[];
WEAK extern char __stack[];
WEAK void hardware_init_hook(void), software_init_hook(void);
void __libc_init_array(void), __libc_fini_array(void), initialise_monitor_handles(void);
int main(int, char **), __crosskiln_main(void);

#if __has_feature(shadow_call_stack)
/* Only `run_program`, which never returns, has used it when `.bss` is zeroed. */
WEAK __attribute__((aligned(16), section(".bss.__shadow_stack"))) uintptr_t __shadow_stack[4096];
#endif

#if !defined(FOR_PICOLIBC)
/* The program may have a `_start` of its own, which registers the destructors itself. */
static char has_started;

/* `exit` calls this after the handlers. picolibc's runs the destructors in any case. */
void __run_destructors(void)
{
    if (has_started) {
        has_started = 0;
        __libc_fini_array();
    }
}
#endif

__attribute__((used, noreturn)) static void run_program(void)
{
    END_BACKTRACE();
    /* No `memset`, since the stack may lie between the two. */
    for (volatile char *byte = BSS_START; (uintptr_t)byte < (uintptr_t)BSS_END; byte++)
        *byte = 0;
#if defined(SEMIHOSTED)
    initialise_monitor_handles();
#endif
    /* A pointer in memory needs no GOT, and is null at any distance from the code. */
    static void (*const volatile hooks[])(void) = {hardware_init_hook, software_init_hook};
    for (int place = 0; place < 2; place++)
        if (hooks[place])
            hooks[place]();
#if !defined(FOR_PICOLIBC)
    has_started = 1;
#endif
    __libc_init_array();
#if defined(SEMIHOSTED)
    exit(__crosskiln_main());
#else
    exit(main(0, (char *[]){NULL}));
#endif
}

/* The host's operation for the heap's and the stack's bounds. The block's third word is the stack's top. */
#define HOST_HEAP_INFO "0x16"
#if defined(SEMIHOSTED)
__attribute__((used)) static uintptr_t host_memory[4];
#endif

/* Each `_start` keeps the stack that it is given, unless the script or the host names one. */

#if defined(__arm__) && __ARM_ARCH_PROFILE == 'M'

WEAK FIRST void _start(void)
{
    static char *const volatile stated_top = __stack;
    char *top = stated_top;
    if (top)
        __asm__ volatile("mov sp, %0; bx %1" : : "l"(top), "l"(run_program) : "memory");
    else
        __asm__ volatile("bx %0" : : "l"(run_program) : "memory");
    __builtin_unreachable();
}

#elif defined(__arm__)

#define ARM_STATE __attribute__((target("arm")))

/* Unless the program runs in User mode, FIQ, Abort and Undefined get 4 KiB each from the top, and IRQ gets 8. */
WEAK NAKED ARM_STATE void _stack_init(void)
{
    __asm__("mrs r0, cpsr; tst r0, #15; bxeq lr; mov r1, sp; mov r2, lr\n"
            ".irp mode, 0xd1, 0xd7, 0xdb, 0xd2; msr cpsr_c, #\\mode; mov sp, r1; sub r1, r1, #4096; .endr\n"
            "sub r1, r1, #4096; msr cpsr_c, #0xd3; mov sp, r1\n"
            /* System mode, which shares its stack with User mode, starts 32 KiB below Supervisor mode. */
            "sub r1, r1, #32768; msr cpsr_c, #0xdf; mov sp, r1; msr cpsr_c, r0; bx r2");
}

WEAK NAKED ARM_STATE FIRST void _start(void)
{
    __asm__(".weak __stack; ldr r3, =__stack; cmp r3, #0; bne 1f");
#if defined(SEMIHOSTED)
    __asm__("mov r0, #" HOST_HEAP_INFO "; adr r1, 2f; svc #0x123456; ldr r3, 2f; ldr r3, [r3, #8]; cmp r3, #0; bne 1f");
#endif
    /* GCC's default, for a core that comes straight from reset. */
    __asm__("movs r3, sp; moveq r3, #0x80000\n"
            "1: bic sp, r3, #7; mov r3, sp; bl _stack_init; ldr r0, =run_program; bx r0; .ltorg");
#if defined(SEMIHOSTED)
    __asm__("2: .word host_memory");
#endif
}

#elif defined(__aarch64__)

WEAK void _cpu_init_hook(void) {}

WEAK NAKED FIRST void _start(void)
{
#if __has_feature(shadow_call_stack)
    __asm__("adrp x18, __shadow_stack; add x18, x18, :lo12:__shadow_stack");
#endif
    __asm__(".weak __stack; ldr x3, 2f; cbnz x3, 1f");
#if defined(SEMIHOSTED)
    __asm__("mov x0, #" HOST_HEAP_INFO "; adr x1, 3f; hlt #0xf000; ldr x3, 3f; ldr x3, [x3, #16]; cbnz x3, 1f");
#endif
    __asm__("mov x3, sp; 1: and sp, x3, #-16; mov x29, #0; bl _cpu_init_hook; b run_program\n"
            ".balign 8; 2: .xword __stack");
#if defined(SEMIHOSTED)
    __asm__("3: .xword host_memory");
#endif
}

#elif defined(__riscv)

#if __has_feature(shadow_call_stack)
#define GP_VALUE "__shadow_stack"
#else
#define GP_VALUE "__global_pointer$"
#endif
#if __riscv_xlen == 64
#define LOAD "ld"
#define WORD "8"
#else
#define LOAD "lw"
#define WORD "4"
#endif

WEAK NAKED FIRST void _start(void)
{
    __asm__(".option push; .option norelax; lla gp, " GP_VALUE "; .option pop\n"
            ".weak __stack; lla t0, 2f; " LOAD " t0, 0(t0); bnez t0, 1f; mv t0, sp; bnez t0, 1f");
#if defined(SEMIHOSTED)
    /* The three instructions must be uncompressed, and within one page. */
    __asm__("li a0, " HOST_HEAP_INFO "; lla a1, 3f; .balign 16; .option push; .option norvc\n"
            "slli zero, zero, 31; ebreak; srai zero, zero, 7; .option pop\n"
            "lla t0, host_memory; " LOAD " t0, 2 * " WORD "(t0)");
#endif
    __asm__("1: andi sp, t0, -16; tail run_program; .balign " WORD "; 2: .dc.a __stack");
#if defined(SEMIHOSTED)
    __asm__("3: .dc.a host_memory");
#endif
}

#endif

WEAK __attribute__((alias("_start"))) void _mainCRTStartup(void);
