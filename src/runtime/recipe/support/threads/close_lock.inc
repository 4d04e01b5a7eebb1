    /* From here on, `fflush(NULL)` leaves the stream alone, and nothing locks it. */
    extern __attribute__((weak)) void __stop_flushing(FILE *);
    static void (*const volatile stop_flushing)(FILE *) = __stop_flushing;
    if (stop_flushing)
        stop_flushing(f);
    __flockfile(f);
    __funlockfile(f);
    __flockfile_close(f);
    f->lock = __LOCK_NONE;
