/* Tells the host of a fault, or of an interrupt without a handler. */

#define _DEFAULT_SOURCE
#include <stdio.h>
#include <unistd.h>

#include "semihosting.h"
#include "trap.h"

/* Only under `crosskiln run` does this path exist. */
#define LOG "/dev/fd/211/crosskiln-exceptions"

void __crosskiln_report(const uintptr_t *registers, intptr_t interrupt);

static char *add_text(char *end, const char *text)
{
    while (*text)
        *end++ = *text++;
    return end;
}

static char *add_hexadecimal(char *end, uintptr_t number)
{
    for (int shift = 8 * sizeof number - 4; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[number >> shift & 15];
    return end;
}

/* By subtraction, since some cores would need a library to divide. */
static char *add_decimal(char *end, unsigned number)
{
    static const unsigned short places[] = {1000, 100, 10, 1};
    char *start = end;
    for (int index = 0; index < 4; index++) {
        volatile char digit = '0';
        for (; number >= places[index]; number -= places[index])
            digit++;
        if (digit != '0' || end > start || index == 3)
            *end++ = digit;
    }
    return end;
}

static void send(uintptr_t file, char *line, char *end)
{
    *end++ = '\n';
    HOST(HOST_WRITE, file, (uintptr_t)line, end - line);
}

/* Without the stream's lock, which the program may hold, and which a handler cannot wait for. */
static void flush_output(void)
{
#if defined(FOR_PICOLIBC)
    if (stdout && stdout->flush)
        stdout->flush(stdout);
#elif defined(FOR_MUSL)
    /* Its stdout holds at most one unfinished line, and a Cortex-M cannot make its `svc` within a fault's handler. */
#else
    fflush_unlocked(stdout);
#endif
}

static uintptr_t instruction(const uintptr_t *registers)
{
#if defined(__arm__) && __ARM_ARCH_PROFILE == 'M'
    /* Bit 2 of the link register says which stack holds the exception frame. */
    return ((uintptr_t *)registers[registers[14] & 4 ? PSP_SLOT : 13])[6];
#else
    return registers[PC_SLOT] & ~(uintptr_t)1;
#endif
}

void __crosskiln_report(const uintptr_t *registers, intptr_t interrupt)
{
    char line[20 + (SLOTS + 1) * (2 * sizeof(uintptr_t) + 1)], *end;
    intptr_t log = HOST(HOST_OPEN, (uintptr_t)LOG, MODE_READ + MODE_UPDATE, sizeof LOG - 1);
    if (log != -1) {
        end = add_hexadecimal(add_text(line, "\ncrosskiln: trap "), interrupt);
        for (int slot = 0; slot < SLOTS; slot++)
            end = add_hexadecimal(add_text(end, " "), registers[slot]);
        send(log, line, end);
        flush_output();
        send(log, line, add_text(line, "\ncrosskiln: flushed"));
        /* `run` reads the stack, and ends the program. Seeing an endless loop, clang would save no return address. */
        for (volatile int is_waiting = 1; is_waiting;)
            ;
        return;
    }

    flush_output();
    end = add_text(line, interrupt < 0 ? "CPU fault" : "unhandled interrupt");
    if (interrupt >= 0 && interrupt != UNNUMBERED)
        end = add_decimal(add_text(end, " "), interrupt);
    send(__crosskiln_stream(2), line, add_hexadecimal(add_text(end, " at 0x"), instruction(registers)));
    _exit(1);
}
