// What runs when a task ends: the destructors of its `thread_local` objects, and then those of libc++'s own values.

#include <stdlib.h>

#include "rtos_locks.h"

namespace {

struct Destructor {
  Destructor* next;
  void (*destroy)(void*);
  void* object;
};

constexpr unsigned KEY_LIMIT = sizeof(crosskiln_task::__values) / sizeof(void*);
void (*key_destructors[KEY_LIMIT])(void*);
unsigned key_count;

// Each destructor may add others.
bool destroy_one(crosskiln_task* task) {
  if (auto* first = static_cast<Destructor*>(task->__destructors)) {
    Destructor destructor = *first;
    task->__destructors   = destructor.next;
    free(first);
    destructor.destroy(destructor.object);
    return true;
  }
  for (unsigned key = 0; key < KEY_LIMIT; key++) {
    void* value         = task->__values[key];
    task->__values[key] = nullptr;
    if (value && key_destructors[key]) {
      key_destructors[key](value);
      return true;
    }
  }
  return false;
}

void end_task() {
  for (crosskiln_task* task = crosskiln_rtos_task(); destroy_one(task);) {}
}

} // namespace

extern "C" {

// `exit` calls this first, since the calling task's `thread_local` objects go before any static one.
void __crosskiln_end_task() { end_task(); }

int __cxa_thread_atexit(void (*destroy)(void*), void* object, void*) noexcept {
  crosskiln_task* task = crosskiln_rtos_task();
  auto* destructor     = static_cast<Destructor*>(malloc(sizeof(Destructor)));
  // Compiled code ignores a failure, and the destructor would be lost.
  if (!destructor)
    abort();
  *destructor         = {static_cast<Destructor*>(task->__destructors), destroy, object};
  task->__destructors = destructor;
  task->__end         = end_task;
  return 0;
}
}

namespace std {
inline namespace _LIBCPP_ABI_NAMESPACE {

int __libcpp_tls_create(__libcpp_tls_key* key, void (*destroy)(void*)) {
  __brief_lock brief;
  if (key_count == KEY_LIMIT)
    return EAGAIN;
  *key                  = key_count++;
  key_destructors[*key] = destroy;
  return 0;
}

void* __libcpp_tls_get(__libcpp_tls_key key) { return crosskiln_rtos_task()->__values[key]; }

int __libcpp_tls_set(__libcpp_tls_key key, void* value) {
  crosskiln_task* task = crosskiln_rtos_task();
  task->__values[key]  = value;
  task->__end          = end_task;
  return 0;
}

} // namespace _LIBCPP_ABI_NAMESPACE
} // namespace std
