
#include <string.h>

int _on_exit(enum pico_onexit_kind kind, union on_exit_func func, void *arg);

static void restore_table(void *saved)
{
    memcpy(on_exits, saved, sizeof on_exits);
}

/* A full table moves to the heap. The first handler of the emptied one, which runs last, brings it back. */
int _on_exit(enum pico_onexit_kind kind, union on_exit_func func, void *arg)
{
    __LIBC_LOCK();
    int outcome = __plain__on_exit(kind, func, arg);
    void *saved = outcome ? __exit_list_memory(sizeof on_exits) : NULL;
    if (saved) {
        memcpy(saved, on_exits, sizeof on_exits);
        memset(on_exits, 0, sizeof on_exits);
        __plain__on_exit(PICO_ONEXIT_CXA_ATEXIT, (union on_exit_func){.cxa_atexit = restore_table}, saved);
        outcome = __plain__on_exit(kind, func, arg);
    }
    __LIBC_UNLOCK();
    return outcome;
}
