/* Uses its stack in the way that the first argument names. A way that does no harm ends with 42. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))

extern char __heap_end[], __stack[], end[];
static char *volatile limit = __heap_end, *volatile top = __stack, *volatile start = end;

/* Each writes only one byte of its frame. */
#define RECURSION(name, size)                                                                                          \
    KEPT static int name(long calls)                                                                                   \
    {                                                                                                                  \
        volatile char frame[size];                                                                                     \
        frame[calls % size] = 1;                                                                                       \
        return calls ? name(calls - 1) + frame[calls % size] : 0;                                                      \
    }
RECURSION(small, 100)
RECURSION(medium, 3000)
RECURSION(large, 200000)
RECURSION(huge, 20000000)

KEPT static int filled(size_t size)
{
    char array[size];
    memset(array, 1, size);
    __asm__ volatile("" : : "r"(array) : "memory");
    return array[0];
}

static int is_intact(const char *block, size_t size)
{
    for (size_t at = 0; at < size; at += 64)
        if (block[at] != 7)
            return 0;
    return 1;
}

static void fill_heap(void)
{
    for (size_t size = 1 << 20; size >= 64; size /= 4)
        for (char *volatile block; (block = malloc(size));)
            memset(block, 7, size);
}

/* The heap grows while the stack lies in its way. */
KEPT static int allocate_below(long calls)
{
    volatile char frame[1000];
    frame[calls % 1000] = 1;
    return calls ? allocate_below(calls - 1) + frame[calls % 1000] : (fill_heap(), 0);
}

static void task(void)
{
    char *volatile block = malloc(100000);
    memset(block, 7, 100000);
    exit(medium(50) == 50 && is_intact(block, 100000) ? 42 : 1);
}

KEPT static void run_on(char *stack_top)
{
#if defined(__riscv)
    __asm__ volatile("mv sp, %0; jalr %1" : : "r"(stack_top), "r"(task) : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("mov sp, %0; blr %1" : : "r"(stack_top), "r"(task) : "memory");
#else
    __asm__ volatile("mov sp, %0; blx %1" : : "r"(stack_top), "r"(task) : "memory");
#endif
}

int main(int argc, char **argv)
{
    size_t own = top - limit, heap = limit - start;
#define IS(way) (strcmp(argv[1], way) == 0)
    if (argc > 2)
        fill_heap();

    if (IS("small"))
        small(1L << 30);
    if (IS("medium"))
        medium(1L << 30);
    if (IS("large"))
        large(1L << 30);
    if (IS("huge"))
        huge(argc > 9);
    if (IS("array"))
        filled(own + heap + 4096);
    if (IS("heap-last"))
        allocate_below(2 * own / 1000);

    if (IS("within"))
        return medium(own / 3200) ? 42 : 1;
    if (IS("beyond")) {
        char *volatile block = memset(malloc(heap / 4), 7, heap / 4);
        int has_worked = medium((own + heap / 2) / 3200) && filled(own + heap / 2) && is_intact(block, heap / 4);
        fill_heap();
        return has_worked ? 42 : 1;
    }
    if (IS("task-in-heap"))
        run_on((char *)aligned_alloc(16, heap / 32 * 16) + heap / 32 * 16);
    if (IS("task-in-data")) {
        static _Alignas(16) char stack[200000];
        run_on(stack + sizeof stack);
    }
    if (IS("own-heap")) {
        memset(start + 4096, 7, heap - 4096);
        return medium(own / 3200) && is_intact(start + 4096, heap - 4096) ? 42 : 1;
    }
    return 0;
}
