/* picolibc's `stderr`, on `write`. */

#include <stdio.h>
#include <unistd.h>

#include "system.h"

static int put(char c, FILE *file)
{
    return write(2, &c, 1) > 0 ? (unsigned char)c : _FDEV_ERR;
}

static struct __file_ext error = FDEV_SETUP_EXT(put, NULL, NULL, NULL, NULL, NULL, _FDEV_SETUP_WRITE);
WEAK FILE *const stderr = &error.cfile.file;
