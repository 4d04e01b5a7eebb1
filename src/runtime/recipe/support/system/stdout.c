/* picolibc's `stdout`, on `write`. Like newlib's it goes a line at a time, which drivers for USB and DMA count on. */

#include <stdio.h>
#include <unistd.h>

#include "system.h"

static char line[128];
static unsigned char line_length, is_unbuffered;

static int flush_line(FILE *file)
{
    size_t left = line_length;
    line_length = 0;
    for (char *next = line; left;) {
        ssize_t done = write(1, next, left);
        if (done <= 0)
            return EOF;
        /* Many a `_write` returns a fixed number, or counts the carriage returns that it adds. */
        if ((size_t)done >= left)
            break;
        next += done;
        left -= done;
    }
    return 0;
}

static int set_buffering(FILE *file, char *buffer, int mode, size_t size)
{
    is_unbuffered = mode == _IONBF;
    return mode == _IONBF || mode == _IOLBF || mode == _IOFBF ? 0 : EOF;
}

static int put(char c, FILE *file)
{
    /* One read of the length keeps the index in bounds even if an interrupt prints too. */
    unsigned length = *(volatile unsigned char *)&line_length % sizeof line;
    line[length++] = c;
    line_length = length;
    if ((is_unbuffered || c == '\n' || length == sizeof line) && flush_line(file))
        return _FDEV_ERR;
    return (unsigned char)c;
}

/* The extended kind has room for the functions that `freopen` needs. */
static struct __file_ext out = FDEV_SETUP_EXT(put, NULL, flush_line, flush_line, NULL, set_buffering, _FDEV_SETUP_WRITE);
WEAK FILE *const stdout = &out.cfile.file;
