// `std::thread`, on tasks that nobody joins.

#include <stdlib.h>

#include "rtos_locks.h"

namespace std {
inline namespace _LIBCPP_ABI_NAMESPACE {

// Its address is the thread's identity. Whichever of the task and the `std::thread` lets go last frees it.
struct __libcpp_thread {
  void* (*function)(void*);
  void* argument;
  crosskiln_task* joiner;
  bool has_ended, is_detached;
};

static void run_thread(void* record) {
  auto* thread         = static_cast<__libcpp_thread*>(record);
  crosskiln_task* task = crosskiln_rtos_task();
  // The RTOS starts tasks, and gives them no state of their own.
  if (task->__identity)
    abort();
  task->__identity = thread;
  thread->function(thread->argument);
  crosskiln_task_end();

  __brief_lock brief;
  thread->has_ended = true;
  if (thread->is_detached)
    free(thread);
  else if (thread->joiner)
    crosskiln_rtos_wake(thread->joiner);
}

int __libcpp_thread_create(__libcpp_thread_t* handle, void* (*function)(void*), void* argument) {
  auto* thread = static_cast<__libcpp_thread*>(malloc(sizeof(__libcpp_thread)));
  if (!thread)
    return EAGAIN;
  // With this, `run_thread` finds out if it shares its creator's state.
  crosskiln_rtos_task()->__identity = reinterpret_cast<void*>(__libcpp_thread_get_current_id());
  *thread                         = {function, argument, nullptr, false, false};
  *handle                         = thread;
  int error                       = crosskiln_rtos_start(run_thread, thread);
  if (error) {
    *handle = nullptr;
    free(thread);
  }
  return error;
}

int __libcpp_thread_join(__libcpp_thread_t* handle) {
  __libcpp_thread* thread = *handle;
  crosskiln_task* task    = crosskiln_rtos_task();
  if (task->__identity == thread)
    return EDEADLK;
  for (;; crosskiln_rtos_wait(CROSSKILN_FOREVER)) {
    __brief_lock brief;
    if (thread->has_ended)
      break;
    thread->joiner = task;
  }
  free(thread);
  return 0;
}

int __libcpp_thread_detach(__libcpp_thread_t* handle) {
  __brief_lock brief;
  (*handle)->is_detached = true;
  if ((*handle)->has_ended)
    free(*handle);
  return 0;
}

} // namespace _LIBCPP_ABI_NAMESPACE
} // namespace std
