/* The heap lies between two variables, which are zero until the program sets them. Nothing is ever given back. */

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

weak uintptr_t __heap_base, __heap_limit;

void *aligned_alloc(size_t alignment, size_t size)
{
    static uintptr_t top;
    uintptr_t start = ((top ? top : __heap_base) + sizeof size + alignment - 1) & -alignment;
    if (start > __heap_limit || size > __heap_limit - start) {
        errno = ENOMEM;
        return NULL;
    }
    ((size_t *)start)[-1] = size;
    top = start + size;
    return (void *)start;
}

void *__libc_malloc(size_t size)
{
    return aligned_alloc(16, size);
}

weak_alias(__libc_malloc, malloc);

void __libc_free(void *block) {}

void *__libc_realloc(void *old, size_t size)
{
    size_t had = old ? ((size_t *)old)[-1] : 0;
    void *new = __libc_malloc(size);
    return new ? memcpy(new, old, had < size ? had : size) : NULL;
}
