/* On bare metal LDC calls `__assert(message, file, line)`, as picolibc and glibc declare it. newlib's takes the file
   first, and musl has none. The linker's `--wrap` sends those calls here. */
#include "d_report.h"

_Noreturn void __wrap___assert(const char *message, const char *file, int line) { report(message, file, line); }
