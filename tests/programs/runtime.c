/* Uses each part of a C runtime. Success is exit code 42, since 0 can happen by accident. */

#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf escape;
static _Thread_local int initialised = 7;
static volatile double two = 2;
static volatile uint64_t dividend = 1000000000000000007, divisor = 1000003;

__attribute__((noinline)) static void descend(int depth)
{
    if (depth == 0)
        longjmp(escape, 5);
    descend(depth - 1);
    puts("not reached");
}

/* It returns after the jump, which a shadow call stack must survive. */
__attribute__((noinline)) static int jump(void)
{
    if (setjmp(escape) == 5)
        return 5;
    descend(3);
    return 0;
}

int main(void)
{
    printf("float %.4f %g\n", sqrt(two), (double)sinf((float)two / 4));
    printf("division %llu %llu\n", (unsigned long long)(dividend / divisor), (unsigned long long)(dividend % divisor));

    char *text = malloc(50000);
    memset(text, 'x', 50000);
    text = realloc(text, 60000);
    strcpy(text + 49997, "heap");
    printf("malloc %s %d\n", text + 49997, (int)strlen(text));
    free(text);

    printf("setjmp %d\n", jump());

    errno = 0;
    strtol("99999999999999999999999", NULL, 10);
    printf("errno %d, thread-local %d\n", errno == ERANGE, initialised++);
    return 42;
}
