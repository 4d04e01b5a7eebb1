    /* The calling task's `thread_local` objects are destroyed before any static one. */
    extern __attribute__((weak)) void __crosskiln_end_task(void);
#if defined(__riscv)
    static void (*const volatile end_task)(void) = __crosskiln_end_task;
    if (end_task)
        end_task();
#else
    /* Arm's linkers turn a call of a missing weak function into nothing. */
    __crosskiln_end_task();
#endif
