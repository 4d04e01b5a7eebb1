// `std::call_once`. Locales use it, so it must not bring in a clock, as libc++'s does through its condition variable.

#include <__mutex/once_flag.h>

#include "rtos_locks.h"

namespace std {
inline namespace _LIBCPP_ABI_NAMESPACE {

void __call_once(volatile once_flag::_State_type& flag, void* argument, void (*function)(void*)) {
  // The flag's bytes hold the state of the work. A complete flag is all ones, so only the last task to leave sets that.
  auto* state = reinterpret_cast<unsigned char*>(const_cast<once_flag::_State_type*>(&flag));
  enum { DONE, VISITORS = 3 };
  {
    __brief_lock brief;
    if (flag == once_flag::_Complete)
      return;
    state[VISITORS]++;
  }
  struct Leaving {
    volatile once_flag::_State_type& flag;
    unsigned char* state;
    ~Leaving() {
      __brief_lock brief;
      if (!--state[VISITORS] && state[DONE])
        __atomic_store_n(&flag, once_flag::_Complete, __ATOMIC_RELEASE);
    }
  } leaving{flag, state};
  __once_scope scope(state);
  if (!state[DONE])
    function(argument);
  state[DONE] = 1;
}

} // namespace _LIBCPP_ABI_NAMESPACE
} // namespace std
