/* What each script beside this file must place. `check` returns 42 if start-up code has set it all up. */

#define IN(name) __attribute__((section(name), used))

_Alignas(16) volatile int six = 6;
volatile int zero;
IN(".fast") _Alignas(32) volatile int seven = 7;
IN(".table") const volatile int table[3] = {1, 2, 3};
IN(".slow") __attribute__((noinline)) static int slowly(int value) { return value; }

/* As older start-up files have them: without flags, so that they take no memory of themselves. */
__asm__(".section .heap; .balign 8; .space 256; .section .stack; .balign 8; .space 512; .text");

/* As GCC makes it, without bytes. */
__asm__(".section .noinit, \"aw\", %nobits; .balign 4; .globl kept; kept: .space 4; .text");
extern volatile int kept;

extern char _sfast[], _efast[], _sifast[], _ebss[], end[];

int check(void)
{
    for (volatile char *to = _sfast, *from = _sifast; to < _efast;)
        *to++ = *from++;
    char *volatile heap = end;
    kept = 1;
    return heap >= _ebss && table[2] == 3 ? slowly(six * seven + zero) : 1;
}
