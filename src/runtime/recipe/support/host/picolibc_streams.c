/* picolibc's standard streams, on the host's. They are weak, so a program can have its own. */

#include <stdio.h>
#include <unistd.h>

#include "semihosting.h"

/* Each call to the host is slow, so stdout goes a line at a time. */
static char line[128];
static unsigned line_length;
static char is_unbuffered;

/* `dup2` sets this. */
WEAK ssize_t (*__crosskiln_write_redirected)(int fd, const void *buffer, size_t count);

static int fails_to_write(int fd, const char *text, size_t length)
{
    if (__crosskiln_write_redirected)
        return __crosskiln_write_redirected(fd, text, length) != (ssize_t)length;
    return HOST(HOST_WRITE, __crosskiln_stream(fd), (uintptr_t)text, length) != 0;
}

static int flush_line(FILE *file)
{
    unsigned length = line_length;
    line_length = 0;
    return length && fails_to_write(1, line, length) ? EOF : 0;
}

static struct __file_ext out;

/* For callers that do not hold stdout's lock. */
__attribute__((destructor(101))) static void flush_out(void)
{
    if (line_length)
        fflush(&out.cfile.file);
}

static int set_buffering(FILE *file, char *buffer, int mode, size_t size)
{
    is_unbuffered = mode == _IONBF;
    return mode == _IONBF || mode == _IOLBF || mode == _IOFBF ? flush_line(file) : EOF;
}

static int put_out(char c, FILE *file)
{
    line[line_length++] = c;
    if ((is_unbuffered || c == '\n' || line_length == sizeof line) && flush_line(file))
        return _FDEV_ERR;
    return (unsigned char)c;
}

static int put_error(char c, FILE *file)
{
    flush_out();
    return fails_to_write(2, &c, 1) ? _FDEV_ERR : (unsigned char)c;
}

/* In place of the one in `libsemihost.a`, which reads the debugger's console, and that never ends. */
ssize_t __crosskiln_read_input(void *buffer, size_t count)
{
    flush_out();
    return count - HOST(HOST_READ, __crosskiln_stream(0), (uintptr_t)buffer, count);
}

static int get_in(FILE *file)
{
    unsigned char c;
    return read(0, &c, 1) == 1 ? c : _FDEV_EOF;
}

/* The extended kind has room for the functions that `freopen` needs. */
static struct __file_ext in = FDEV_SETUP_EXT(NULL, get_in, NULL, NULL, NULL, NULL, _FDEV_SETUP_READ);
static struct __file_ext out =
    FDEV_SETUP_EXT(put_out, NULL, flush_line, flush_line, NULL, set_buffering, _FDEV_SETUP_WRITE);
static struct __file_ext error = FDEV_SETUP_EXT(put_error, NULL, NULL, NULL, NULL, NULL, _FDEV_SETUP_WRITE);

WEAK FILE *const stdin = &in.cfile.file;
WEAK FILE *const stdout = &out.cfile.file;
WEAK FILE *const stderr = &error.cfile.file;
