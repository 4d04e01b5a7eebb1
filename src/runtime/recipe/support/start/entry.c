/*
 * The entry point of every `crt0`.
 *
 * `_start` sets up what the C library's reset code does not know of, and then jumps to that, `__crosskiln_reset`. With
 * REPORTS_FAULTS, a CPU fault leads to trap.S. The handlers of 32-bit Arm are in arm_handlers.S.
 */

#include <errno.h>
#include <stdint.h>

void __crosskiln_reset(void);

#define WEAK __attribute__((weak))
#define NAKED __attribute__((naked))
/* First in the image, for boards that start there. */
#define FIRST __attribute__((section(".text.init.enter")))

#if !defined(REPORTS_FAULTS) && !defined(FOR_PICOLIBC)
/* picolibc has its own handlers, or none. */
#define HALTS_ON_FAULTS
#endif

#if __has_feature(shadow_call_stack)
/* For the user's own linker script. Ours discard it, and use the far end of the stack. */
WEAK __attribute__((aligned(16), section(".bss.__shadow_stack"))) uintptr_t __shadow_stack[4096];
#endif

#if defined(__PICOLIBC__) && defined(__THREAD_LOCAL_STORAGE)
/* `-mtp` can choose any of the thread pointer registers, and picolibc's reset code sets one. */
#define SETS_THREAD_POINTERS
/* Links the function that lets the maths library set `errno`. */
__asm__(".globl __store_errno");
#endif

#if defined(__arm__) && __ARM_ARCH_PROFILE == 'M'

void _start(void)
{
    __crosskiln_reset();
}

#elif defined(__arm__)

NAKED __attribute__((target("arm"))) void _start(void)
{
#if __ARM_ARCH == 6 && defined(__ARM_FP)
    /* The reset code grants access to the floating-point unit only from Armv7 on. */
    __asm__("mov r0, #0xf00000; mcr p15, 0, r0, c1, c0, 2; mcr p15, 0, r0, c7, c5, 4");
#endif
#if defined(SETS_THREAD_POINTERS) && defined(HAS_THREAD_REGISTERS)
    __asm__("ldr r0, =__tls_base; ldr r1, =__arm32_tls_tcb_offset; sub r0, r0, r1\n"
            "mcr p15, 0, r0, c13, c0, 2; mcr p15, 0, r0, c13, c0, 4");
#endif
    __asm__("b __crosskiln_reset; .ltorg");
}

#elif defined(__aarch64__)

NAKED FIRST void _start(void)
{
#if __has_feature(shadow_call_stack)
    __asm__("adrp x18, __shadow_stack; add x18, x18, :lo12:__shadow_stack");
#endif
#if defined(SETS_THREAD_POINTERS)
    __asm__("adrp x0, __tls_base; add x0, x0, :lo12:__tls_base; movz x1, :abs_g0:__arm64_tls_tcb_offset\n"
            "sub x0, x0, x1; msr tpidr_el1, x0; msr tpidrro_el0, x0");
#endif
    __asm__("b __crosskiln_reset");
}

#if defined(HALTS_ON_FAULTS)
NAKED static void halt(void)
{
    __asm__("b .");
}

WEAK __attribute__((alias("halt"))) void aarch64_sync_vector(void), aarch64_irq_vector(void), aarch64_fiq_vector(void),
    aarch64_serror_vector(void);
#endif

#elif defined(__riscv)

/* A core may lack CSRs, or start below machine mode. So they are touched only where they must be. */
#define WITH_CSRS(code) ".option push; .option norelax; .option arch, +zicsr\n" code "\n.option pop"

NAKED FIRST void _start(void)
{
#if defined(REPORTS_FAULTS)
    __asm__(WITH_CSRS("lla t0, __crosskiln_trap; csrw mtvec, t0"));
#elif defined(HALTS_ON_FAULTS)
    __asm__(WITH_CSRS("lla t0, .Lhalt; csrw mtvec, t0"));
#endif
#if defined(REPORTS_FAULTS) || defined(HALTS_ON_FAULTS) || defined(SERVES_LARGER_CORES) || defined(__riscv_flen) || \
    defined(__riscv_vector)
    /* Enables the floating-point and vector units, if there are any. */
    __asm__(WITH_CSRS("li t0, 0x2200; csrs mstatus, t0"));
#endif
    __asm__("tail __crosskiln_reset");
#if defined(HALTS_ON_FAULTS)
    __asm__(".balign 4; .Lhalt: j .Lhalt");
#endif
}

#endif
