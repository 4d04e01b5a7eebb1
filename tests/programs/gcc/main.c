/* Uses what GCC's start-up code and a program's own system calls must provide. */

#include <stdio.h>
#include <stdlib.h>

extern char end[];
static volatile int zeroed, steps;

void hardware_init_hook(void) { steps = steps * 10 + 1; }
void software_init_hook(void) { steps = steps * 10 + 2; }
__attribute__((constructor)) static void before(void) { steps = steps * 10 + 3; }
__attribute__((destructor)) static void after(void) { printf("after"); }

int main(void)
{
    float number = 0;
#if !defined(READS_NOTHING)
    scanf("%f", &number);
#endif
    char *volatile block = malloc(100);
    printf("steps %d, read %.1f, heap %s\n", steps + zeroed, number, block >= end ? "from end" : "own");
    return 42;
}
