#include <math.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    printf("Hello from %s\n", argc > 1 ? argv[1] : "bare metal");
    printf("The square root of %d is %.6f\n", argc, sqrt(argc));
    return 0;
}
