/* The rest of `crt0.o`, for a program that has no host, and so no arguments. */

#include <stddef.h>

int main(int, char **);

int __crosskiln_main(void)
{
    return main(0, (char *[]){NULL});
}
