/*
 * The entry point, and the fault handlers.
 *
 * `_start` enables what the C library's reset code does not know of, and then jumps to that, `__crosskiln_reset`. The
 * handlers are weak, so a program can have its own.
 */

#include <stdint.h>

void __crosskiln_reset(void);
void __crosskiln_fault(uintptr_t pc);

#define WEAK __attribute__((weak))
#define NAKED __attribute__((naked))
/* Runs before any constructor. */
#define PREINIT(function) __attribute__((used, section(".preinit_array"))) static void (*preinit)(void) = function

#if __has_feature(shadow_call_stack)
__attribute__((used, aligned(16))) static uintptr_t shadow_stack[4096];
#endif

#if defined(__arm__) && __ARM_ARCH_PROFILE == 'M'

void _start(void)
{
    __crosskiln_reset();
}

/* Bit 2 of EXC_RETURN says which stack holds the exception frame. The frame's seventh word is the address. */
WEAK NAKED void arm_hardfault_isr(void)
{
    __asm__("mrs r0, msp; mov r1, lr; lsls r1, r1, #29; bpl 1f; mrs r0, psp\n"
            "1: ldr r0, [r0, #24]; bl __crosskiln_fault");
}

#elif defined(__arm__)

#if __ARM_ARCH == 6 && defined(__ARM_FP)
/* The reset code grants access to the floating-point unit only from Armv7 on. */
NAKED __attribute__((target("arm"))) void _start(void)
{
    __asm__("mov r0, #0xf00000; mcr p15, 0, r0, c1, c0, 2; mcr p15, 0, r0, c7, c5, 4; b __crosskiln_reset");
}
#else
NAKED __attribute__((target("arm"))) void _start(void)
{
    __asm__("b __crosskiln_reset");
}
#endif

/* The link register is past the instruction by an amount that depends on the exception and, for one, on Thumb state. */
#define HANDLER(name, find_pc) \
    WEAK NAKED __attribute__((target("arm"))) void name(void) \
    { \
        __asm__(find_pc "; msr cpsr_c, #0xd3; b __crosskiln_fault"); \
    }

HANDLER(arm_undef_vector, "mrs r0, spsr; tst r0, #0x20; subeq r0, lr, #4; subne r0, lr, #2")
HANDLER(arm_prefetch_abort_vector, "sub r0, lr, #4")
HANDLER(arm_data_abort_vector, "sub r0, lr, #8")

#if __ARM_ARCH >= 7
/* `-mtp` can choose any of the thread pointer registers, and the reset code sets one. */
static void copy_thread_pointer(void)
{
    __asm__ volatile("mrc p15, 0, r0, c13, c0, 3; mcr p15, 0, r0, c13, c0, 2; mcr p15, 0, r0, c13, c0, 4" ::: "r0");
}
PREINIT(copy_thread_pointer);
#endif

#elif defined(__aarch64__)

NAKED void _start(void)
{
#if __has_feature(shadow_call_stack)
    __asm__("adrp x18, shadow_stack; add x18, x18, :lo12:shadow_stack");
#endif
    __asm__("b __crosskiln_reset");
}

WEAK NAKED void aarch64_sync_vector(void)
{
    __asm__("mrs x0, elr_el1; b __crosskiln_fault");
}

static void enable_extensions(void)
{
    /* SVE and SME. Cores without them ignore the bits. */
    __asm__ volatile("mrs x0, cpacr_el1; orr x0, x0, #0x30000; orr x0, x0, #0x3000000; msr cpacr_el1, x0; isb" ::: "x0");
    /* `-mtp` can choose any of the thread pointer registers, and the reset code sets one. */
    __asm__ volatile("mrs x0, tpidr_el0; msr tpidr_el1, x0; msr tpidrro_el0, x0" ::: "x0");
}
PREINIT(enable_extensions);

#elif defined(__riscv)

#if __has_feature(shadow_call_stack)
/* The shadow stack's register is `gp`, which the reset code loads from this symbol. */
__asm__(".globl __global_pointer$; .set __global_pointer$, shadow_stack");
#endif

/* First in the image, where `virt` starts. 0x2200 enables the floating-point and vector units, if there are any. */
NAKED __attribute__((section(".text.init.enter"))) void _start(void)
{
    __asm__(".option push; .option norelax; .option arch, +zicsr\n"
            "lla t0, 1f; csrw mtvec, t0; li t0, 0x2200; csrs mstatus, t0; j __crosskiln_reset\n"
            ".option pop; .balign 4; .option push; .option arch, +zicsr\n"
            "1: csrr a0, mepc; lla sp, __stack; tail __crosskiln_fault\n"
            ".option pop");
}

#endif
