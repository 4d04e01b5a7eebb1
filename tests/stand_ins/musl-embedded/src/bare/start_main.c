#include <stdlib.h>

extern weak void (*const __init_array_start[])(void), (*const __init_array_end[])(void);

int __libc_start_main(int (*main)(void))
{
    for (void (*const *next)(void) = __init_array_start; next < __init_array_end; next++)
        (*next)();
    exit(main());
}
