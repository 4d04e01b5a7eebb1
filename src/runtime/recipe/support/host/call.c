/* The trap to the host. Both the start-up code and `libsemihost.a` hold it, so it is weak. */

#include "semihosting.h"

WEAK intptr_t __crosskiln_call(uintptr_t operation, uintptr_t *block)
{
#if defined(__aarch64__)
    register uintptr_t result __asm__("x0") = operation, *argument __asm__("x1") = block;
#define TRAP "hlt #0xf000"
#elif defined(__riscv)
    register uintptr_t result __asm__("a0") = operation, *argument __asm__("a1") = block;
/* The three instructions must be uncompressed, and within one page. */
#define TRAP ".balign 16; .option push; .option norvc; slli zero, zero, 31; ebreak; srai zero, zero, 7; .option pop"
#else
    register uintptr_t result __asm__("r0") = operation, *argument __asm__("r1") = block;
#if __ARM_ARCH_PROFILE == 'M'
#define TRAP "bkpt #0xab"
#elif defined(__thumb__)
#define TRAP "svc #0xab"
#else
#define TRAP "svc #0x123456"
#endif
#endif
    __asm__ volatile(TRAP : "+r"(result), "+r"(argument) : : "memory");
    return result;
}

/* Opening ":tt" to read, write or append gives the three streams. */
WEAK uintptr_t __crosskiln_stream(int number)
{
    static uintptr_t handles[3];
    if (!handles[number])
        handles[number] = HOST(HOST_OPEN, (uintptr_t)":tt", 4 * number, 3) + 1;
    return handles[number] - 1;
}
