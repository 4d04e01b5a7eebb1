/* Prints the milliseconds that `clock` counts during a wait of half a second, and those that passed around it. */

#include <stdio.h>
#include <time.h>

static long long milliseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int main(void)
{
    long long start = milliseconds();
    clock_t first = clock();
    for (long long from = milliseconds(); milliseconds() < from + 500;) {}
    long counted = (clock() - first) * 1000.0 / CLOCKS_PER_SEC;
    printf("%ld %ld\n", counted, (long)(milliseconds() - start));
}
