// The clock of a program that supplies none: the time of day, without its steps back.

#include <stdlib.h>
#include <sys/time.h>

#include "rtos_locks.h"

int64_t crosskiln_rtos_clock() {
  // In microseconds.
  static int64_t latest, offset;
  int64_t earlier;
  {
    std::__brief_lock brief;
    earlier = latest;
  }
  timeval time;
  // A clock that stands still would make each timed wait endless.
  if (gettimeofday(&time, nullptr) != 0)
    abort();
  int64_t now = int64_t{time.tv_sec} * 1000000 + time.tv_usec;

  std::__brief_lock brief;
  // Another task may have read a later time meanwhile, which is no step back.
  if (now + offset < earlier)
    offset = earlier - now;
  if (now + offset > latest)
    latest = now + offset;
  return latest * 1000;
}
