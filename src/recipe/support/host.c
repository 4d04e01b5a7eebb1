/* The host's side of a semihosted program: its arguments, its standard streams, and the report of a fault. */

#include <stdio.h>
#include <unistd.h>

#include "semihosting.h"

/* `crosskiln run` ends each argument with this, so that they can hold spaces. Other hosts put spaces between them. */
#define ARGUMENT_END '\x1f'
#define LONGEST_COMMAND_LINE 16384

int main(int, char **);
int __crosskiln_main(void);
void __crosskiln_fault(uintptr_t pc);

static int host_reports_faults;

intptr_t __crosskiln_call(uintptr_t operation, uintptr_t *block)
{
#if defined(__aarch64__)
    register uintptr_t result __asm__("x0") = operation, *argument __asm__("x1") = block;
#define TRAP "hlt #0xf000"
#elif defined(__riscv)
    register uintptr_t result __asm__("a0") = operation, *argument __asm__("a1") = block;
/* The three instructions must be uncompressed, and within one page. */
#define TRAP ".balign 16; .option push; .option norvc; slli zero, zero, 31; ebreak; srai zero, zero, 7; .option pop"
#else
    register uintptr_t result __asm__("r0") = operation, *argument __asm__("r1") = block;
#if __ARM_ARCH_PROFILE == 'M'
#define TRAP "bkpt #0xab"
#elif defined(__thumb__)
#define TRAP "svc #0xab"
#else
#define TRAP "svc #0x123456"
#endif
#endif
    __asm__ volatile(TRAP : "+r"(result), "+r"(argument) : : "memory");
    return result;
}

/* Opening ":tt" to read, write or append gives the three streams. */
uintptr_t __crosskiln_stream(int number)
{
    static uintptr_t handles[3];
    if (!handles[number])
        handles[number] = HOST(HOST_OPEN, (uintptr_t)":tt", 4 * number, 3) + 1;
    return handles[number] - 1;
}

int __crosskiln_main(void)
{
    /* The host says only whether the buffer was large enough. */
    char *text = "";
    for (int size = 128; size <= LONGEST_COMMAND_LINE; size *= 2) {
        char *buffer = __builtin_alloca(size);
        if (HOST(HOST_COMMAND_LINE, (uintptr_t)buffer, size) == 0) {
            text = buffer;
            break;
        }
    }

    int most = 2;
    for (char *c = text; *c; c++) {
        most += *c == ARGUMENT_END || *c == ' ';
        host_reports_faults = *c == ARGUMENT_END;
    }
    char separator = host_reports_faults ? ARGUMENT_END : ' ';
    char **argv = __builtin_alloca(most * sizeof *argv);
    int argc = 0;
    while (*text) {
        char *argument = text;
        while (*text && *text != separator)
            text++;
        if (text > argument || host_reports_faults)
            argv[argc++] = argument;
        if (*text)
            *text++ = '\0';
    }
    argv[argc] = NULL;
    return main(argc, argv);
}

/* `crosskiln run` reads the argument from QEMU's log as this function is entered. */
void __crosskiln_fault(uintptr_t pc)
{
    fflush(stdout);
    if (!host_reports_faults) {
        char digits[2 * sizeof pc + 1];
        for (int place = 2 * sizeof pc - 1; place >= 0; place--, pc >>= 4)
            digits[place] = "0123456789abcdef"[pc & 15];
        digits[2 * sizeof pc] = '\n';
        HOST(HOST_WRITE, __crosskiln_stream(2), (uintptr_t)"CPU fault at 0x", 15);
        HOST(HOST_WRITE, __crosskiln_stream(2), (uintptr_t)digits, sizeof digits);
    }
    _exit(1);
}
