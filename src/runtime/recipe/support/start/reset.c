/* From reset to `main`, for newlib and musl-embedded: vectors, stack, floating point, memory, thread-locals and constructors. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "outermost.h"

#define WEAK __attribute__((weak))
#define NAKED __attribute__((naked))

/* From newlib.ld. */
extern char __data_start[], __data_end[], __data_source[], __bss_start[], __bss_end[], __tls_base[], __stack[];
extern char __tls_header_size[], __tdata_source[], __tdata_size[], __tls_size[], __tls_align[];

void _start(void);
void __crosskiln_reset(void);
int __crosskiln_main(void);
void __libc_init_array(void);
void __libc_fini_array(void);

/* GCC's start files would define these. */
WEAK void _init(void) {}
WEAK void _fini(void) {}
WEAK __attribute__((visibility("hidden"))) void *__dso_handle;

static void prepare_cpu(void);
static void set_thread_pointer(char *base);

__attribute__((used, noreturn)) static void run_program(void)
{
    END_BACKTRACE();
    prepare_cpu();
    memcpy(__data_start, __data_source, __data_end - __data_start);
    memset(__bss_start, 0, __bss_end - __bss_start);
    set_thread_pointer(__tls_base);
    atexit(__libc_fini_array);
    __libc_init_array();
    exit(__crosskiln_main());
}

/* With these four, which picolibc has too, an RTOS gives each task its own thread-locals. */

/* A pointer in memory holds a script's number at any distance from the code. */
#define NUMBER(symbol) ({ static char *const volatile number = symbol; (uintptr_t)number; })

WEAK size_t _tls_size(void)
{
    return NUMBER(__tls_size);
}

WEAK size_t _tls_align(void)
{
    return NUMBER(__tls_align);
}

WEAK void _init_tls(void *block)
{
    memset(block, 0, _tls_size());
    memcpy(block, (void *)NUMBER(__tdata_source), NUMBER(__tdata_size));
}

WEAK void _set_tls(void *block)
{
    set_thread_pointer(block);
}

#if defined(__arm__)

__attribute__((used)) static char *thread_pointer;

/* It may change no register but r0. */
WEAK NAKED void __aeabi_read_tp(void)
{
    __asm__("ldr r0, =thread_pointer; ldr r0, [r0]; bx lr; .ltorg");
}

#endif

#if defined(__arm__) && __ARM_ARCH_PROFILE == 'M'

/* From arm_handlers.S, which has only those that the core can raise. */
WEAK void arm_nmi_isr(void), arm_hardfault_isr(void), arm_memmanage_isr(void), arm_busfault_isr(void),
    arm_usagefault_isr(void), arm_securefault_isr(void), arm_svc_isr(void), arm_debugmon_isr(void),
    arm_pendsv_isr(void), arm_systick_isr(void);

WEAK __attribute__((used, section(".vectors"))) void (*const __interrupt_vector[16])(void) = {
    [0] = (void (*)(void))__stack, [1] = _start,           [2] = arm_nmi_isr,        [3] = arm_hardfault_isr,
    [4] = arm_memmanage_isr,       [5] = arm_busfault_isr, [6] = arm_usagefault_isr, [7] = arm_securefault_isr,
    [11] = arm_svc_isr,            [12] = arm_debugmon_isr, [14] = arm_pendsv_isr,   [15] = arm_systick_isr,
};

void __crosskiln_reset(void)
{
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    /* CPACR, before any code that may save a floating-point register. */
    *(volatile uint32_t *)0xe000ed88 |= 0xf << 20;
    __asm__ volatile("dsb; isb" ::: "memory");
#endif
    __asm__ volatile("bl run_program");
}

static void prepare_cpu(void) {}

static void set_thread_pointer(char *base)
{
    thread_pointer = base - (uintptr_t)__tls_header_size;
}

#elif defined(__arm__)

#define ARM_STATE __attribute__((target("arm"), noinline))

NAKED ARM_STATE __attribute__((used, aligned(32), section(".vectors"))) static void vectors(void)
{
    __asm__("b _start; b arm_undef_vector; b arm_svc_vector; b arm_prefetch_abort_vector; b arm_data_abort_vector\n"
            "b .; b arm_irq_vector; b arm_fiq_vector");
}

NAKED ARM_STATE void __crosskiln_reset(void)
{
#if defined(__ARM_FP)
#if __ARM_ARCH >= 7
    __asm__("mov r0, #0xf00000; mcr p15, 0, r0, c1, c0, 2; isb");
#endif
    __asm__("mov r0, #0x40000000; vmsr fpexc, r0");
#endif
    /* The top of the stack is for the modes FIQ, IRQ, Abort and Undefined. The program runs in Supervisor mode. */
    __asm__("ldr r0, =__stack\n"
            ".irp mode, 0xd1, 0xd2, 0xd7, 0xdb; msr cpsr_c, #\\mode; mov sp, r0; sub r0, r0, #256; .endr\n"
            "msr cpsr_c, #0xd3; mov sp, r0; ldr r0, =run_program; bx r0; .ltorg");
}

ARM_STATE static void prepare_cpu(void)
{
#if __ARM_ARCH_PROFILE == 'A'
    __asm__ volatile("mcr p15, 0, %0, c12, c0, 0" : : "r"(vectors));
#endif
#if __ARM_ARCH_PROFILE == 'A' && defined(__ARM_FEATURE_UNALIGNED)
    /* With the MMU off, all memory is device memory, where unaligned accesses fault. The upper half stays so. */
    __attribute__((aligned(16384), section(".noinit"))) static volatile uint32_t sections[4096];
    for (uint32_t megabyte = 0; megabyte < 4096; megabyte++)
        sections[megabyte] = megabyte << 20 | (megabyte < 2048 ? 0x1c02 : 0xc06);
    uint32_t control;
    __asm__ volatile("dsb; mcr p15, 0, %1, c2, c0, 0; mcr p15, 0, %2, c3, c0, 0; mcr p15, 0, %2, c8, c7, 0; isb\n"
                     "mrc p15, 0, %0, c1, c0, 0; orr %0, %0, #1; mcr p15, 0, %0, c1, c0, 0; isb"
                     : "=&r"(control)
                     : "r"(sections), "r"(1)
                     : "memory");
#endif
}

ARM_STATE static void set_thread_pointer(char *base)
{
    thread_pointer = base - (uintptr_t)__tls_header_size;
#if defined(HAS_THREAD_REGISTERS)
    /* `-mtp` can choose any of the three. */
    __asm__ volatile("mcr p15, 0, %0, c13, c0, 2; mcr p15, 0, %0, c13, c0, 3; mcr p15, 0, %0, c13, c0, 4"
                     :
                     : "r"(thread_pointer));
#endif
}

#elif defined(__aarch64__)

/* The same four entries for each of the four places that an exception can come from. */
NAKED __attribute__((used, aligned(2048), section(".vectors"))) static void vectors(void)
{
    __asm__(".rept 4; .irp name, aarch64_sync_vector, aarch64_irq_vector, aarch64_fiq_vector, aarch64_serror_vector\n"
            "b \\name; .balign 128; .endr; .endr");
}

/* 0x3330000 enables floating point, SVE and SME. Cores without them ignore the bits. */
NAKED void __crosskiln_reset(void)
{
    __asm__("adrp x0, __stack; add x0, x0, :lo12:__stack; mov sp, x0\n"
            "mov x0, #0x3330000; msr cpacr_el1, x0; isb; b run_program");
}

static void prepare_cpu(void)
{
    __asm__ volatile("msr vbar_el1, %0" : : "r"(vectors));
#if __ARM_ARCH_PROFILE != 'R'
    /* With the MMU off, all memory is device memory, where unaligned accesses fault. The upper 2 GiB stay so. */
    __attribute__((aligned(64))) static const uint64_t gigabytes[4] = {0x701, 0x40000701, 0x80000405, 0xc0000405};
    uint64_t control;
    __asm__ volatile("msr mair_el1, %1; msr tcr_el1, %2; msr ttbr0_el1, %3; isb\n"
                     "mrs %0, sctlr_el1; orr %0, %0, #1; msr sctlr_el1, %0; isb"
                     : "=&r"(control)
                     : "r"(0xffUL), "r"(0x800020UL), "r"(gigabytes)
                     : "memory");
#endif
}

static void set_thread_pointer(char *base)
{
    /* `-mtp` can choose any of the three. */
    __asm__ volatile("msr tpidr_el0, %0; msr tpidr_el1, %0; msr tpidrro_el0, %0"
                     :
                     : "r"(base - (uintptr_t)__tls_header_size));
}

#elif defined(__riscv)

#if __has_feature(shadow_call_stack)
#define GP_VALUE "__shadow_stack"
#else
#define GP_VALUE "__global_pointer$"
#endif

NAKED void __crosskiln_reset(void)
{
    __asm__(".option push; .option norelax; lla sp, __stack; lla gp, " GP_VALUE "; .option pop; tail run_program");
}

static void prepare_cpu(void)
{
#if defined(__riscv_flen) || defined(__riscv_zfinx)
    /* Reset leaves the rounding mode undefined. */
    __asm__ volatile("csrw fcsr, zero");
#endif
}

static void set_thread_pointer(char *base)
{
    __asm__ volatile("mv tp, %0" : : "r"(base));
}

#endif
