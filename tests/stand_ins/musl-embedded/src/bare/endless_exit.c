_Noreturn void _Exit(int code)
{
    for (;;)
        __asm__ volatile("");
}
