/* Gives a semihosted program its arguments. */

#include "semihosting.h"

/* `crosskiln run` ends each argument with this, so that they can hold spaces. Other hosts put spaces between them. */
#define ARGUMENT_END '\x1f'
#define LONGEST_COMMAND_LINE 16384

int main(int, char **);
int __crosskiln_main(void);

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

    int most = 2, has_argument_ends = 0;
    for (char *c = text; *c; c++) {
        most += *c == ARGUMENT_END || *c == ' ';
        has_argument_ends = *c == ARGUMENT_END;
    }
    char separator = has_argument_ends ? ARGUMENT_END : ' ';
    char **argv = __builtin_alloca(most * sizeof *argv);
    int argc = 0;
    while (*text) {
        char *argument = text;
        while (*text && *text != separator)
            text++;
        if (text > argument || has_argument_ends)
            argv[argc++] = argument;
        if (*text)
            *text++ = '\0';
    }
    argv[argc] = NULL;
    return main(argc, argv);
}
