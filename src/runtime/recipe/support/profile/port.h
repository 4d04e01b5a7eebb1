/* Comes first in each file, so that compiler-rt's sources need no console and no operating system. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COMPILER_RT_PROFILE_BAREMETAL 1
#define fprintf(...) ((void)0)

#include "is_linked.h"

#define HIDDEN __attribute__((visibility("hidden")))

/* Takes the next bytes of a profile, and returns 0 if that worked. */
typedef int Sink(void *state, const void *bytes, size_t count);
HIDDEN int __crosskiln_profile_emit(Sink *sink, void *state);
