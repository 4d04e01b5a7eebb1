/* The rest of `crt0.o`, for a newlib program that has no host: no arguments, and nobody to tell of a fault. */

#include <stddef.h>
#include <stdint.h>

int main(int, char **);

int __crosskiln_main(void)
{
    return main(0, (char *[]){NULL});
}

void __crosskiln_fault(uintptr_t pc)
{
    for (;;)
        __asm__ volatile("");
}
