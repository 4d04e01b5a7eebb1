/* picolibc's standard streams, on the host's. They are weak, so a program can have its own. */

#include <stdio.h>
#include <unistd.h>

#include "semihosting.h"

/* Each call to the host is slow, so stdout goes a line at a time. */
static char line[128];
static unsigned line_length;

static int flush_line(FILE *file)
{
    unsigned length = line_length;
    line_length = 0;
    return length && HOST(HOST_WRITE, __crosskiln_stream(1), (uintptr_t)line, length) ? EOF : 0;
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
    return HOST(HOST_WRITE, __crosskiln_stream(2), (uintptr_t)&c, 1) ? _FDEV_ERR : (unsigned char)c;
}

/* picolibc's own reads the debugger's console, which never ends. */
WEAK ssize_t read(int fd, void *buffer, size_t count)
{
    if (fd == 0)
        flush_line(NULL);
    return count - HOST(HOST_READ, fd ? fd : __crosskiln_stream(0), (uintptr_t)buffer, count);
}

static int get_in(FILE *file)
{
    unsigned char c;
    return read(0, &c, 1) == 1 ? c : _FDEV_EOF;
}

static FILE in = FDEV_SETUP_STREAM(NULL, get_in, NULL, _FDEV_SETUP_READ);
static FILE out = FDEV_SETUP_STREAM(put_out, NULL, flush_line, _FDEV_SETUP_WRITE);
static FILE error = FDEV_SETUP_STREAM(put_error, NULL, NULL, _FDEV_SETUP_WRITE);

WEAK FILE *const stdin = &in;
WEAK FILE *const stdout = &out;
WEAK FILE *const stderr = &error;
