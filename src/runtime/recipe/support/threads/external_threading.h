// libc++'s threads, on the C library's locks and the functions of <crosskiln/rtos.h>.
#ifndef _LIBCPP___EXTERNAL_THREADING
#define _LIBCPP___EXTERNAL_THREADING

#include <__chrono/convert_to_timespec.h>
#include <__chrono/duration.h>
#include <__config>
#include <ctime>
#include <errno.h>

#pragma GCC system_header

// Waits by `steady_clock` then need no time of day.
#undef _LIBCPP_HAS_COND_CLOCKWAIT
#define _LIBCPP_HAS_COND_CLOCKWAIT 1

#define _LIBCPP_MUTEX_INITIALIZER {}
#define _LIBCPP_CONDVAR_INITIALIZER {}
#define _LIBCPP_EXEC_ONCE_INITIALIZER {}
#define _LIBCPP_NULL_THREAD nullptr
#define _LIBCPP_TLS_DESTRUCTOR_CC

// From LLVM 23, libc++'s own macro for this namespace hides each function and tags its name. So our files spell it out.
namespace std {
inline namespace _LIBCPP_ABI_NAMESPACE {

typedef ::timespec __libcpp_timespec_t;

// The RTOS's own lock is made at the first use, since `std::mutex` has a constant initialiser.
struct __libcpp_recursive_mutex_t {
  void* __lock_;
};

struct __libcpp_mutex_t {
  __libcpp_recursive_mutex_t __base_;
  bool __is_held_;
};

_LIBCPP_EXPORTED_FROM_ABI int __libcpp_recursive_mutex_init(__libcpp_recursive_mutex_t*);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_recursive_mutex_lock(__libcpp_recursive_mutex_t*);
_LIBCPP_EXPORTED_FROM_ABI bool __libcpp_recursive_mutex_trylock(__libcpp_recursive_mutex_t*);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_recursive_mutex_unlock(__libcpp_recursive_mutex_t*);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_recursive_mutex_destroy(__libcpp_recursive_mutex_t*);

_LIBCPP_EXPORTED_FROM_ABI int __libcpp_mutex_lock(__libcpp_mutex_t*);
_LIBCPP_EXPORTED_FROM_ABI bool __libcpp_mutex_trylock(__libcpp_mutex_t*);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_mutex_unlock(__libcpp_mutex_t*);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_mutex_destroy(__libcpp_mutex_t*);

struct __libcpp_waiter;
struct __libcpp_condvar_t {
  __libcpp_waiter* __first_;
};

_LIBCPP_EXPORTED_FROM_ABI int __libcpp_condvar_signal(__libcpp_condvar_t*);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_condvar_broadcast(__libcpp_condvar_t*);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_condvar_wait(__libcpp_condvar_t*, __libcpp_mutex_t*);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_condvar_timedwait(__libcpp_condvar_t*, __libcpp_mutex_t*, __libcpp_timespec_t*);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_condvar_steadywait(__libcpp_condvar_t*, __libcpp_mutex_t*, __libcpp_timespec_t*);
inline _LIBCPP_HIDE_FROM_ABI int __libcpp_condvar_destroy(__libcpp_condvar_t*) { return 0; }

struct __libcpp_exec_once_flag {
  unsigned char __state_[4];
};
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_execute_once(__libcpp_exec_once_flag*, void (*)());

// An integer, since libc++ formats and hashes it.
typedef __UINTPTR_TYPE__ __libcpp_thread_id;
struct __libcpp_thread;
typedef __libcpp_thread* __libcpp_thread_t;

inline _LIBCPP_HIDE_FROM_ABI bool __libcpp_thread_id_equal(__libcpp_thread_id __a, __libcpp_thread_id __b) {
  return __a == __b;
}
inline _LIBCPP_HIDE_FROM_ABI bool __libcpp_thread_id_less(__libcpp_thread_id __a, __libcpp_thread_id __b) {
  return __a < __b;
}
inline _LIBCPP_HIDE_FROM_ABI bool __libcpp_thread_isnull(const __libcpp_thread_t* __t) { return !*__t; }
inline _LIBCPP_HIDE_FROM_ABI __libcpp_thread_id __libcpp_thread_get_id(const __libcpp_thread_t* __t) {
  return reinterpret_cast<__libcpp_thread_id>(*__t);
}

_LIBCPP_EXPORTED_FROM_ABI int __libcpp_thread_create(__libcpp_thread_t*, void* (*)(void*), void*);
_LIBCPP_EXPORTED_FROM_ABI __libcpp_thread_id __libcpp_thread_get_current_id();
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_thread_join(__libcpp_thread_t*);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_thread_detach(__libcpp_thread_t*);
_LIBCPP_EXPORTED_FROM_ABI void __libcpp_thread_yield();
_LIBCPP_EXPORTED_FROM_ABI void __libcpp_thread_sleep_for(const chrono::nanoseconds&);

typedef unsigned __libcpp_tls_key;
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_tls_create(__libcpp_tls_key*, void (*)(void*));
_LIBCPP_EXPORTED_FROM_ABI void* __libcpp_tls_get(__libcpp_tls_key);
_LIBCPP_EXPORTED_FROM_ABI int __libcpp_tls_set(__libcpp_tls_key, void*);

} // namespace _LIBCPP_ABI_NAMESPACE
} // namespace std

#endif
