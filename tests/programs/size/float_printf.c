#include <math.h>
#include <stdio.h>

volatile float angle = 0.5f;

int main(void)
{
    printf("%f\n", sinf(angle));
    return 42;
}
