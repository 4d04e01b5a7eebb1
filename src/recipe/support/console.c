/*
 * The host's side of a semihosted program: its arguments, its three standard streams, and the report of a fault.
 *
 * The streams are weak, so a program can have its own.
 */

#include <semihost.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

/* `crosskiln run` ends each argument with this, so that they can hold spaces. Other hosts put spaces between them. */
#define ARGUMENT_END '\x1f'
#define LONGEST_COMMAND_LINE 16384

int main(int, char **);
int __crosskiln_main(void);
void __crosskiln_fault(uintptr_t pc);

static int host_reports_faults;

/* Opening ":tt" to read, write or append gives the host's stdin, stdout or stderr. */
static int host_stream(int number)
{
    static int handles[3];
    if (!handles[number])
        handles[number] = sys_semihost_open(":tt", 4 * number) + 1;
    return handles[number] - 1;
}

/* Each call to the host is slow, so stdout goes a line at a time. */
static char line[128];
static unsigned line_length;

static int flush_line(FILE *file)
{
    unsigned length = line_length;
    line_length = 0;
    return length && sys_semihost_write(host_stream(1), line, length) ? EOF : 0;
}

__attribute__((destructor(101))) static void flush_at_exit(void)
{
    flush_line(NULL);
}

static int put_out(char c, FILE *file)
{
    line[line_length++] = c;
    if ((c == '\n' || line_length == sizeof line) && flush_line(file))
        return _FDEV_ERR;
    return (unsigned char)c;
}

static int put_error(char c, FILE *file)
{
    flush_line(file);
    return sys_semihost_write(host_stream(2), &c, 1) ? _FDEV_ERR : (unsigned char)c;
}

/* picolibc's own reads the debugger's console, which never ends. */
WEAK ssize_t read(int fd, void *buffer, size_t count)
{
    flush_line(NULL);
    return count - sys_semihost_read(fd ? fd : host_stream(0), buffer, count);
}

static int get_in(FILE *file)
{
    unsigned char c;
    flush_line(file);
    return sys_semihost_read(host_stream(0), &c, 1) ? _FDEV_EOF : c;
}

static FILE in = FDEV_SETUP_STREAM(NULL, get_in, NULL, _FDEV_SETUP_READ);
static FILE out = FDEV_SETUP_STREAM(put_out, NULL, flush_line, _FDEV_SETUP_WRITE);
static FILE error = FDEV_SETUP_STREAM(put_error, NULL, NULL, _FDEV_SETUP_WRITE);

WEAK FILE *const stdin = &in;
WEAK FILE *const stdout = &out;
WEAK FILE *const stderr = &error;

int __crosskiln_main(void)
{
    /* The host says only whether the buffer was large enough. */
    char *text = "";
    for (int size = 128; size <= LONGEST_COMMAND_LINE; size *= 2) {
        char *buffer = __builtin_alloca(size);
        if (sys_semihost_get_cmdline(buffer, size) == 0) {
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
    flush_line(NULL);
    if (!host_reports_faults) {
        for (const char *c = "CPU fault at 0x"; *c; c++)
            put_error(*c, NULL);
        for (int shift = 8 * sizeof pc - 4; shift >= 0; shift -= 4)
            put_error("0123456789abcdef"[pc >> shift & 15], NULL);
        put_error('\n', NULL);
    }
    _exit(1);
}
