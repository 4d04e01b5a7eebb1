// Mutexes, on the C library's locks. They thus inherit priorities if those do.

#include "rtos_locks.h"

// picolibc has no default for it.
#pragma weak __retarget_lock_try_acquire_recursive

namespace std {
inline namespace _LIBCPP_ABI_NAMESPACE {

static _LOCK_T lock_of(__libcpp_recursive_mutex_t* mutex) {
  if (void* lock = __atomic_load_n(&mutex->__lock_, __ATOMIC_ACQUIRE))
    return static_cast<_LOCK_T>(lock);
  __brief_lock brief;
  auto lock = static_cast<_LOCK_T>(mutex->__lock_);
  if (!lock)
    __retarget_lock_init_recursive(&lock);
  __atomic_store_n(&mutex->__lock_, lock, __ATOMIC_RELEASE);
  return lock;
}

int __libcpp_recursive_mutex_init(__libcpp_recursive_mutex_t* mutex) {
  mutex->__lock_ = nullptr;
  return 0;
}

int __libcpp_recursive_mutex_lock(__libcpp_recursive_mutex_t* mutex) {
  __retarget_lock_acquire_recursive(lock_of(mutex));
  return 0;
}

bool __libcpp_recursive_mutex_trylock(__libcpp_recursive_mutex_t* mutex) {
  // A pointer in memory needs no GOT.
  static int (*const volatile try_acquire)(_LOCK_T) = __retarget_lock_try_acquire_recursive;
  return try_acquire ? try_acquire(lock_of(mutex)) : __libcpp_recursive_mutex_lock(mutex) == 0;
}

int __libcpp_recursive_mutex_unlock(__libcpp_recursive_mutex_t* mutex) {
  __retarget_lock_release_recursive(static_cast<_LOCK_T>(mutex->__lock_));
  return 0;
}

int __libcpp_recursive_mutex_destroy(__libcpp_recursive_mutex_t* mutex) {
  if (mutex->__lock_)
    __retarget_lock_close_recursive(static_cast<_LOCK_T>(mutex->__lock_));
  mutex->__lock_ = nullptr;
  return 0;
}

// Fails if the running task has the mutex already, or if another has and the RTOS gave no real locks.
static bool become_holder(__libcpp_mutex_t* mutex) {
  if (mutex->__is_held_) {
    __libcpp_recursive_mutex_unlock(&mutex->__base_);
    return false;
  }
  return mutex->__is_held_ = true;
}

int __libcpp_mutex_lock(__libcpp_mutex_t* mutex) {
  __libcpp_recursive_mutex_lock(&mutex->__base_);
  return become_holder(mutex) ? 0 : EDEADLK;
}

bool __libcpp_mutex_trylock(__libcpp_mutex_t* mutex) {
  return !__atomic_load_n(&mutex->__is_held_, __ATOMIC_RELAXED) && __libcpp_recursive_mutex_trylock(&mutex->__base_) &&
         become_holder(mutex);
}

int __libcpp_mutex_unlock(__libcpp_mutex_t* mutex) {
  mutex->__is_held_ = false;
  return __libcpp_recursive_mutex_unlock(&mutex->__base_);
}

int __libcpp_mutex_destroy(__libcpp_mutex_t* mutex) { return __libcpp_recursive_mutex_destroy(&mutex->__base_); }

__libcpp_thread_id __libcpp_thread_get_current_id() {
  crosskiln_task* task = crosskiln_rtos_task();
  return reinterpret_cast<__libcpp_thread_id>(task->__identity ? task->__identity : task);
}

} // namespace _LIBCPP_ABI_NAMESPACE
} // namespace std
