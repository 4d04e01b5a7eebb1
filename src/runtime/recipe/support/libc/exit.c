
/*
 * Memory for exit handlers beyond the first 32.
 *
 * It is here so that firmware that never calls `exit` needs no heap for its static objects. It links no allocator
 * either: it takes from `malloc` or `sbrk` if the program has them, and otherwise the heap is unused.
 */
#include <stdint.h>

#if defined(__PICOLIBC__)
#include <stdio.h>
#define SBRK sbrk
#define HEAP_START __heap_start
#else
#define SBRK _sbrk
#define HEAP_START end
#endif

__attribute__((weak)) void *malloc(size_t), *SBRK(ptrdiff_t);
extern __attribute__((weak)) char HEAP_START[], __heap_end[];
void *__exit_list_memory(size_t size);
__attribute__((noreturn)) void _exit(int code);

static char has_lost_handler;

static char *take_from_heap(size_t size)
{
    static size_t taken;
    if (IS_LINKED(SBRK)) {
        char *block = SBRK(size);
        return block == (char *)-1 ? NULL : block;
    }
    if (!IS_LINKED(HEAP_START) || !IS_LINKED(__heap_end) || (uintptr_t)HEAP_START + taken + size > (uintptr_t)__heap_end)
        return NULL;
    taken += size;
    return HEAP_START + (taken - size);
}

void *__exit_list_memory(size_t size)
{
    enum { ALIGNMENT = 16 };
    char *block = IS_LINKED(malloc) ? malloc(size + ALIGNMENT) : take_from_heap(size + ALIGNMENT);
    has_lost_handler |= !block;
    return block + -(uintptr_t)block % ALIGNMENT;
}

/* The profile runtime has this, and so needs neither constructors nor a table in the linker script. */
__attribute__((weak)) void __before_exit(void);

/* What `exit` calls in place of `_exit`, after all handlers and destructors. */
void __end_of_exit(int code)
{
#if defined(__PICOLIBC__)
    fflush(NULL);
#endif
    if (IS_LINKED(__before_exit))
        __before_exit();
    /* Compiled code ignores a failure to register a destructor, so this is the only place to tell of it. */
    _exit(code == 0 && has_lost_handler ? 1 : code);
}

#if defined(_LITE_EXIT)
/* newlib-nano registers destructors only if something else has linked this. */
__asm__(".globl __register_exitproc");
#endif
