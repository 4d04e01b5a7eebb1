/* Calls into each part of a C runtime, in the ways that a wrong ABI or a stray instruction would break. */

#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts("smoke: failed: " #condition), exit(1)))

static volatile int constructed;
static jmp_buf place;

__attribute__((constructor)) static void construct(void)
{
    constructed = 1;
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int main(void)
{
    CHECK(constructed);

    volatile unsigned long long large = 1000000007ULL * 998244353ULL;
    CHECK(large / 998244353 == 1000000007);

    volatile double two = 2;
    volatile int five = 5;
    volatile double _Complex i = __builtin_complex(0.0, 1.0), infinite = __builtin_complex((double)INFINITY, 1.0);
    CHECK(fabs(sqrt(two) - 1.41421356) < 1e-6);
    CHECK(fabsf(sinf((float)two) - 0.9092974f) < 1e-5f);
    CHECK(__builtin_powi(two, five) == 32);
    CHECK(__real__(i / i) == 1 && isinf(__imag__(infinite * i)));

    char *text = malloc(64);
    CHECK(text && snprintf(text, 64, "%d %s", five * -1234, "x") == 7 && strcmp(text, "-6170 x") == 0);
    CHECK(strtol(text, NULL, 10) == -6170);
    errno = 0;
    CHECK(strtol("99999999999999999999", NULL, 10) > 0 && errno == ERANGE);
    free(text);

    int numbers[] = {five, 1, 3};
    qsort(numbers, 3, sizeof *numbers, compare);
    CHECK(numbers[0] == 1 && numbers[2] == 5);

    if (setjmp(place) == 0) {
        longjmp(place, 1);
    }
    puts("smoke: all is well");
    return 0;
}
