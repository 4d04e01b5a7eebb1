#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "pico/multicore.h"
#include "pico/stdlib.h"

/* An initial-exec thread-local would need a GOT, for which the SDK's script has no place. GCC's newlib has none. */
#ifdef __clang__
_Thread_local
#endif
    int rounds;
static atomic_int ticks;

static void tick(void) {
    for (;; sleep_ms(10)) atomic_fetch_add(&ticks, 1);
}

int main(void) {
    stdio_init_all();
    multicore_launch_core1(tick);
    for (;; sleep_ms(1000)) {
        char *text = malloc(32);
        snprintf(text, 32, "%d", atomic_load(&ticks));
        long count = strtol(text, NULL, 10);
        printf("%d: %f, errno %d\n", ++rounds, sinf((float)count), errno);
        free(text);
    }
}
