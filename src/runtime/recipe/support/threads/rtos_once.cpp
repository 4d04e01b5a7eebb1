// Work that is done once, as in a static initialiser. A task that must wait blocks on a lock that the other task holds.
// So this needs nothing of an RTOS but the C library's locks, and the other task inherits the priority.

#include <stdlib.h>

#include "rtos_locks.h"

namespace {

enum { DONE, BUSY, LOCK };

// Initialisers that run at the same time, or within each other, get different locks. All further ones share the last.
constexpr unsigned LOCK_COUNT = 8;
_LOCK_T locks[LOCK_COUNT];
unsigned char users[LOCK_COUNT];

} // namespace

namespace std {
inline namespace _LIBCPP_ABI_NAMESPACE {

void __once_begin(unsigned char* state) noexcept {
  unsigned index;
  {
    __brief_lock brief;
    if (!state[LOCK]) {
      for (index = 0; index < LOCK_COUNT - 1 && users[index]; index++) {}
      state[LOCK] = index + 1;
    }
    index = state[LOCK] - 1;
    users[index]++;
    if (!locks[index])
      __retarget_lock_init_recursive(&locks[index]);
  }
  __retarget_lock_acquire_recursive(locks[index]);
  // The initialiser needs its own result, or tasks run without locks.
  if (state[BUSY])
    abort();
  state[BUSY] = 1;
}

void __once_end(unsigned char* state) noexcept {
  unsigned index = state[LOCK] - 1;
  state[BUSY]    = 0;
  __retarget_lock_release_recursive(locks[index]);
  __brief_lock brief;
  users[index]--;
}

int __libcpp_execute_once(__libcpp_exec_once_flag* flag, void (*routine)()) {
  __once_scope scope(flag->__state_);
  if (!flag->__state_[DONE])
    routine();
  flag->__state_[DONE] = 1;
  return 0;
}

} // namespace _LIBCPP_ABI_NAMESPACE
} // namespace std
