/* Reaches `compare` through the C library, and there faults, or with an argument loops. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))

static volatile int is_looping;

static inline __attribute__((always_inline)) void poke(void)
{
    *(volatile int *)(long)0xdfff0000dfff0000 = 1;
}

static int compare(const void *one, const void *other)
{
    while (is_looping)
        ;
    poke();
    return 0;
}

KEPT int with_array(int length)
{
    int array[length];
    memset(array, 0, sizeof array);
    qsort(array, length, sizeof *array, compare);
    return array[0];
}

KEPT int with_large_frame(int depth)
{
    volatile char frame[70000];
    frame[depth] = 1;
    return (depth ? with_large_frame(depth - 1) : with_array(frame[0] + 3)) + frame[depth];
}

int main(int argc, char **argv)
{
    is_looping = argc > 1;
    printf("before");
    return with_large_frame(3) + 1;
}
