// The guards of static initialisers. Compiled code tests a guard's first byte.

#include "rtos_locks.h"

extern "C" {

int __cxa_guard_acquire(unsigned char* guard) {
  // On a core without atomic instructions, compiled code leaves the test to this function.
  if (__atomic_load_n(guard, __ATOMIC_ACQUIRE))
    return 0;
  std::__once_begin(guard);
  if (!*guard)
    return 1;
  std::__once_end(guard);
  return 0;
}

void __cxa_guard_release(unsigned char* guard) {
  __atomic_store_n(guard, 1, __ATOMIC_RELEASE);
  std::__once_end(guard);
}

void __cxa_guard_abort(unsigned char* guard) { std::__once_end(guard); }
}
