/* A Cortex-M vendor's start-up code. With TO_START it leaves the rest to the toolchain's, as CMSIS does. */

extern char _sidata[], _sdata[], _edata[], __bss_start__[], __bss_end__[], _estack[];
void __libc_init_array(void), TO_START(void);
int main(void);

void Reset_Handler(void)
{
    *(volatile unsigned *)0xe000ed88 |= 0xf << 20;
    __asm__ volatile("dsb; isb" ::: "memory");
    for (volatile char *to = _sdata, *from = _sidata; to < _edata;)
        *to++ = *from++;
#if defined(TO_START)
    for (volatile char *to = __bss_start__; to < __bss_end__;)
        *to++ = 0x55;
    TO_START();
#else
    for (volatile char *to = __bss_start__; to < __bss_end__;)
        *to++ = 0;
    __libc_init_array();
    void _exit(int);
    _exit(main());
#endif
}

__attribute__((section(".isr_vector"), used)) const void *const vectors[] = {_estack, Reset_Handler};
