/* A timer's interrupt and the main loop count in the same objects. With an argument, the loop has no privilege. */

#include <stdatomic.h>
#include <stdio.h>

#include "interrupts.h"

enum { TICKS = 2000, PLAIN_STEPS = 16 };

struct triple {
    uint64_t parts[3];
};

static _Atomic uint8_t byte;
static _Atomic uint32_t word;
static _Atomic uint64_t pair;
static _Atomic struct triple triple;
static volatile uint32_t unguarded, ticks, torn;

static void count(void)
{
    byte++;
    word++;
    /* Clang calls the function for any size here, and may use instructions above. */
    struct bytes { char bytes[4]; } *volatile same_word = (struct bytes *)&word;
    union { struct bytes bytes; uint32_t number; } before = {0}, after;
    do
        after.number = before.number + 1;
    while (!__atomic_compare_exchange(same_word, &before.bytes, &after.bytes, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));

    uint64_t both = atomic_fetch_add(&pair, 0x100000001);
    torn |= both >> 32 != (uint32_t)both;
    struct triple old = triple, new;
    do {
        torn |= old.parts[0] != old.parts[2];
        new = (struct triple){{old.parts[0] + 1, 0, old.parts[2] + 1}};
    } while (!atomic_compare_exchange_weak(&triple, &old, new));
    for (int step = 0; step < PLAIN_STEPS; step++)
        unguarded++;
}

static void on_tick(void)
{
    count();
    ticks++;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        drop_privilege();
        count();
        return 0;
    }
    uint32_t rounds = 0;
    start_timer();
    unmask();
    for (; ticks < TICKS; rounds++) {
        count();
        /* Rounds of one length would meet the timer at the same few instructions. */
        for (volatile uint32_t delay = rounds % 13; delay; delay--) {}
    }

    /* An operation must leave the interrupts masked if it found them so. */
    mask();
    uint32_t last_tick = ticks;
    for (int round = 0; round < 200; round++, rounds++)
        count();

    uint32_t total = rounds + ticks;
    struct triple last = triple;
    int is_right = byte == (uint8_t)total && word == 2 * total && pair == total * 0x100000001 && last.parts[0] == total;
    printf("%s, %s, %s, %s\n", is_right ? "right" : "wrong", torn ? "torn" : "whole",
           ticks == last_tick ? "still masked" : "unmasked", unguarded < PLAIN_STEPS * total ? "raced" : "never raced");
    return 42;
}
