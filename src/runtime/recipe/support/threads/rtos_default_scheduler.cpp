// Starting and waiting, for a program without an RTOS.

#include <crosskiln/rtos.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

// The exception is often not caught, and then says nothing.
int crosskiln_rtos_start(void (*)(void*), void*) {
  static bool has_told;
  if (!has_told)
    fputs("cannot start a thread: no RTOS supplies the functions of <crosskiln/rtos.h>\n", stderr);
  has_told = true;
  return ENOSYS;
}

// The caller reads the clock, and calls again.
void crosskiln_rtos_wait(int64_t nanoseconds) {
  if (nanoseconds != CROSSKILN_FOREVER)
    return;
  fputs("cannot wait for another thread: no RTOS supplies the functions of <crosskiln/rtos.h>\n", stderr);
  abort();
}

void crosskiln_rtos_wake(crosskiln_task*) {}
