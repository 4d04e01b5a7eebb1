/*
 * Keeps interrupts out of an atomic operation. A program can define this pair itself.
 *
 * Unprivileged code cannot mask interrupts. It faults in `__atomic_needs_privileged_mode`, whose name is the message.
 */

#include "common.h"

#define OWN_FUNCTION static __attribute__((noinline))

#if defined(__arm__)
OWN_FUNCTION __attribute__((noreturn)) void __atomic_needs_privileged_mode(void)
{
    __builtin_trap();
}
#endif

#if defined(__arm__) && __ARM_ARCH_PROFILE == 'M'

INLINE uintptr_t mask(void)
{
    uintptr_t before, is_masked;
    /* Without privilege the core ignores `cpsid`, and PRIMASK reads as zero. */
    __asm__ volatile("mrs %0, primask; cpsid i; mrs %1, primask" : "=r"(before), "=r"(is_masked) : : "memory");
    if (!is_masked)
        __atomic_needs_privileged_mode();
    return before;
}

INLINE void restore(uintptr_t state)
{
    __asm__ volatile("msr primask, %0" : : "r"(state) : "memory");
}

#elif defined(__arm__)

enum { MODE = 0x1f, USER_MODE = 0x10, IRQ_AND_FIQ = 0xc0 };

INLINE uintptr_t mask(void)
{
    uintptr_t before;
    __asm__ volatile("mrs %0, cpsr" : "=r"(before));
    if ((before & MODE) == USER_MODE)
        __atomic_needs_privileged_mode();
    __asm__ volatile("msr cpsr_c, %0" : : "r"(before | IRQ_AND_FIQ) : "memory");
    return before;
}

INLINE void restore(uintptr_t state)
{
    __asm__ volatile("msr cpsr_c, %0" : : "r"(state) : "memory");
}

#else

#if defined(__aarch64__)
#define MASK "mrs %0, daif; msr daifset, #3"
#define RESTORE "msr daif, %0"
#else
/* A core that takes interrupts has CSRs, even if the flags leave them out. The object's attributes stay as they are. */
#define WITH_CSRS(code) ".option push; .option arch, +zicsr; " code "; .option pop"
/* Bit 3 enables interrupts. */
#define MASK WITH_CSRS("csrrci %0, mstatus, 8; andi %0, %0, 8")
#define RESTORE WITH_CSRS("csrs mstatus, %0")
#endif

/* Here the instruction itself faults. */
OWN_FUNCTION uintptr_t __atomic_needs_privileged_mode(void)
{
    uintptr_t before;
    __asm__ volatile(MASK : "=r"(before) : : "memory");
    return before;
}

INLINE uintptr_t mask(void)
{
    return __atomic_needs_privileged_mode();
}

INLINE void restore(uintptr_t state)
{
    __asm__ volatile(RESTORE : : "r"(state) : "memory");
}

#endif

/* No state has all bits set. */
#define NOT_MASKED UINTPTR_MAX

WEAK uintptr_t __crosskiln_atomic_lock(bool is_one_store)
{
    return is_one_store ? NOT_MASKED : mask();
}

WEAK void __crosskiln_atomic_unlock(uintptr_t state)
{
    if (state != NOT_MASKED)
        restore(state);
}
