// Condition variables and sleeping.

#include <chrono>

#include "rtos_locks.h"

namespace std {
inline namespace _LIBCPP_ABI_NAMESPACE {

// It lies on the waiting task's stack. A woken waiter is off the list, so it never touches the condition variable again.
struct __libcpp_waiter {
  __libcpp_waiter* next;
  crosskiln_task* task;
  bool is_woken;
};

static bool wake_first(__libcpp_condvar_t* variable) {
  __libcpp_waiter* waiter = variable->__first_;
  if (!waiter)
    return false;
  variable->__first_ = waiter->next;
  waiter->is_woken   = true;
  crosskiln_rtos_wake(waiter->task);
  return true;
}

int __libcpp_condvar_signal(__libcpp_condvar_t* variable) {
  __brief_lock brief;
  wake_first(variable);
  return 0;
}

int __libcpp_condvar_broadcast(__libcpp_condvar_t* variable) {
  __brief_lock brief;
  while (wake_first(variable)) {}
  return 0;
}

static __libcpp_waiter** link_to(__libcpp_condvar_t* variable, __libcpp_waiter* waiter) {
  __libcpp_waiter** link = &variable->__first_;
  while (*link != waiter)
    link = &(*link)->next;
  return link;
}

// `now` is null for a wait without end, which thus links no clock.
static int wait_until(__libcpp_condvar_t* variable, __libcpp_mutex_t* mutex, int64_t (*now)(), int64_t deadline) {
  __libcpp_waiter waiter = {nullptr, crosskiln_rtos_task(), false};
  {
    __brief_lock brief;
    *link_to(variable, nullptr) = &waiter;
  }
  __libcpp_mutex_unlock(mutex);
  for (;;) {
    int64_t left = now ? deadline - now() : CROSSKILN_FOREVER;
    {
      __brief_lock brief;
      if (waiter.is_woken)
        break;
      if (left <= 0) {
        *link_to(variable, &waiter) = waiter.next;
        break;
      }
    }
    crosskiln_rtos_wait(left);
  }
  int error = __libcpp_mutex_lock(mutex);
  return error ? error : waiter.is_woken ? 0 : ETIMEDOUT;
}

// Times beyond the range are clamped.
static int64_t nanoseconds_of(const __libcpp_timespec_t* time) {
  constexpr int64_t BILLION = 1000000000, LIMIT = INT64_MAX / BILLION - 1;
  return time->tv_sec < 0 ? 0 : (time->tv_sec < LIMIT ? time->tv_sec : LIMIT) * BILLION + time->tv_nsec;
}

int __libcpp_condvar_wait(__libcpp_condvar_t* variable, __libcpp_mutex_t* mutex) {
  return wait_until(variable, mutex, nullptr, 0);
}

int __libcpp_condvar_steadywait(__libcpp_condvar_t* variable, __libcpp_mutex_t* mutex, __libcpp_timespec_t* time) {
  return wait_until(variable, mutex, crosskiln_rtos_clock, nanoseconds_of(time));
}

int __libcpp_condvar_timedwait(__libcpp_condvar_t* variable, __libcpp_mutex_t* mutex, __libcpp_timespec_t* time) {
  auto time_of_day = []() -> int64_t { return chrono::nanoseconds(chrono::system_clock::now().time_since_epoch()).count(); };
  return wait_until(variable, mutex, time_of_day, nanoseconds_of(time));
}

void __libcpp_thread_yield() { crosskiln_rtos_wait(0); }

void __libcpp_thread_sleep_for(const chrono::nanoseconds& duration) {
  int64_t start = crosskiln_rtos_clock();
  for (int64_t left = duration.count(); left > 0; left = duration.count() - (crosskiln_rtos_clock() - start))
    crosskiln_rtos_wait(left < CROSSKILN_FOREVER ? left : left - 1);
}

} // namespace _LIBCPP_ABI_NAMESPACE
} // namespace std
