/* The host's side of a semihosted program: its arguments, and the report of a fault. */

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
