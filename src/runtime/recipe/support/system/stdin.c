/* picolibc's `stdin`, on `read`. */

#include <stdio.h>
#include <unistd.h>

#include "system.h"

/* A program that only reads needs no `write`. */
extern WEAK FILE *const stdout;

static int get(FILE *file)
{
    /* A prompt has no line end. A pointer in memory needs no GOT. */
    static FILE *const *const volatile out = &stdout;
    if (out)
        fflush(*out);
    unsigned char c;
    ssize_t done = read(0, &c, 1);
    return done > 0 ? c : done ? _FDEV_ERR : _FDEV_EOF;
}

static struct __file_ext in = FDEV_SETUP_EXT(NULL, get, NULL, NULL, NULL, NULL, _FDEV_SETUP_READ);
WEAK FILE *const stdin = &in.cfile.file;
