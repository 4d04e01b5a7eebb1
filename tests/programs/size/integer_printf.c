#include <stdio.h>

volatile int count = 7;

int main(void)
{
    printf("%d of %s\n", count, "nine");
    return 42;
}
