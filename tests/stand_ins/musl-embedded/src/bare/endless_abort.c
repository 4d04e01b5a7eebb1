_Noreturn void abort(void)
{
    for (;;)
        __asm__ volatile("");
}
