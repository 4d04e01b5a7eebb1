/*
 * Raises an interrupt in `raise_it`. With HANDLER, that function handles it: it ends the program with 42, or with an
 * argument loops. With TASK, a Cortex-M runs on its process stack, as under an RTOS.
 */

#include <stdint.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define WORD(address) (*(volatile uint32_t *)(address))

static volatile int is_looping, has_returned;
static volatile float half = 0.5f;

KEPT void raise_it(void)
{
#if defined(__riscv)
    __asm__ volatile(".option push; .option arch, +zicsr; csrsi mie, 8; csrsi mstatus, 8; .option pop");
    WORD(0x2000000) = 1;
#elif __ARM_ARCH_PROFILE == 'M'
    /* The exception's frame then holds the floating-point registers too. */
    half *= 3;
    WORD(0xe000e100) = WORD(0xe000e200) = 1 << 21;
#else
    /* Line 40 of the interrupt controller on `virt`. */
    WORD(0x8000000) = WORD(0x8010000) = WORD(0x8000828) = 1;
    WORD(0x8010004) = 0xff;
    WORD(0x8000104) = WORD(0x8000204) = 1 << 8;
    __asm__ volatile("msr daifclr, #2");
#endif
    while (!has_returned)
        ;
}

KEPT void task(void)
{
    raise_it();
    has_returned = 2;
}

#if defined(HANDLER)
KEPT void serve(void)
{
    while (is_looping)
        ;
    if (!has_returned)
        _exit(42);
}

#if defined(__riscv)
__attribute__((interrupt, aligned(4)))
#endif
void HANDLER(void)
{
    serve();
    has_returned = 1;
}
#endif

int main(int argc, char **argv)
{
    is_looping = argc > 1;
#if defined(HANDLER) && defined(__riscv)
    __asm__ volatile(".option push; .option arch, +zicsr; csrw mtvec, %0; .option pop" : : "r"(HANDLER));
#endif
#if defined(TASK)
    static uint64_t stack[256];
    __asm__ volatile("msr psp, %0; msr control, %1; isb; mov lr, %2; bx %3"
                     :
                     : "l"(stack + 256), "l"(2), "l"(0), "l"(task)
                     : "lr", "memory");
#endif
    task();
    return 1;
}
