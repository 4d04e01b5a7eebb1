/* What reset.c needs of a C library, for musl-embedded: a heap, the first thread's state, and constructors. */

#define _DEFAULT_SOURCE
#include <locale.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define WEAK __attribute__((weak))

typedef void (*const Constructor)(void);

/* From the linker script. */
extern char end[], __heap_end[];
extern Constructor __preinit_array_start[], __preinit_array_end[], __init_array_start[], __init_array_end[];

/* From reset.c. */
size_t _tls_size(void), _tls_align(void);
void _init_tls(void *), _set_tls(void *);

/* Only a semihosted program has it. */
WEAK void __crosskiln_open_streams(void);

/* `malloc` takes the memory between these. */
WEAK uintptr_t __heap_base, __heap_limit;

/* musl keeps `errno` and the locale just below the thread-locals, in less room than this. */
#define THREAD_STATE (64 * sizeof(void *))

static uintptr_t round_up(uintptr_t address, uintptr_t alignment)
{
    return (address + alignment - 1) & -alignment;
}

static void run(Constructor *first, Constructor *last)
{
    for (; first < last; first++)
        (*first)();
}

void __libc_init_array(void)
{
    uintptr_t free = (uintptr_t)end;
#if !defined(STANDALONE_ERRNO)
    uintptr_t block = round_up(free + THREAD_STATE, _tls_align() > 16 ? _tls_align() : 16);
    memset(end, 0, block - free);
    _init_tls((void *)block);
    _set_tls((void *)block);
    uselocale(LC_GLOBAL_LOCALE);
    free = block + _tls_size();
#endif
    if (!__heap_base) {
        __heap_base = round_up(free, 32);
        __heap_limit = (uintptr_t)__heap_end;
    }
    if (__crosskiln_open_streams)
        __crosskiln_open_streams();
    run(__preinit_array_start, __preinit_array_end);
    run(__init_array_start, __init_array_end);
}

/* musl's `exit` runs the destructors itself. */
void __libc_fini_array(void) {}
