/* A program's own heap, which lies in `.bss`. */

#include <stddef.h>

void *_sbrk(ptrdiff_t increment)
{
    static _Alignas(16) char heap[16384];
    static size_t used;
    used += increment;
    return heap + used - increment;
}
