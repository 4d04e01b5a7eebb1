/* Does each kind of undefined thing that UBSan lets a program survive, and the first of them twice. */
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

volatile int most = INT_MAX, least = INT_MIN, forty = 40, minus_one = -1, zero, sink;
volatile long long long_least = LLONG_MIN;
volatile double huge = 1e30;
_Alignas(8) char bytes[16] = {7};
struct pair {
    int first[4], second[4];
} rows;

__attribute__((nonnull)) static void takes(void *pointer) {}
__attribute__((returns_nonnull)) static void *gives(void *pointer) { return pointer; }

int main(void)
{
    for (int round = 0; round < 2; round++)
        sink = most + 1;
    sink = long_least - 1;
    sink = most * forty;
    sink = -least;
    sink = 1 << forty;
    sink = 1 << minus_one;
    sink = minus_one << 1;
    sink = rows.first[forty / 10];
    sink = huge;
    sink = *(bool *)bytes;
    sink = __builtin_clz(zero);
    sink = !__builtin_assume_aligned(bytes + 1, 8);
    takes(gives((void *)(size_t)zero));
    sink = !((char *)(size_t)zero + forty);
    ((void (*)(char *))takes)(bytes);
    sink = (size_t)&((struct pair *)(bytes + 1))->second;
    sink = forty / zero;
    return 42;
}
