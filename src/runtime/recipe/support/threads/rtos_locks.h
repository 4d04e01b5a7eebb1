// The C library's locks, as libc++ and libc++abi use them.
#pragma once

#include <__external_threading>
#include <crosskiln/rtos.h>
#include <malloc.h>

namespace std {
inline namespace _LIBCPP_ABI_NAMESPACE {

// The heap's lock, which exists from the start. An RTOS may stop all tasks for it, so nothing blocks while it is held.
struct _LIBCPP_HIDDEN __brief_lock {
#if defined(__PICOLIBC__)
  _LIBCPP_HIDE_FROM_ABI static void __take(void* = nullptr) { __LIBC_LOCK(); }
  _LIBCPP_HIDE_FROM_ABI static void __give(void* = nullptr) { __LIBC_UNLOCK(); }
#else
  _LIBCPP_HIDE_FROM_ABI static void __take(void* = nullptr) { __malloc_lock(nullptr); }
  _LIBCPP_HIDE_FROM_ABI static void __give(void* = nullptr) { __malloc_unlock(nullptr); }
#endif
  _LIBCPP_HIDE_FROM_ABI __brief_lock() { __take(); }
  _LIBCPP_HIDE_FROM_ABI ~__brief_lock() { __give(); }
};

// Work that only one task may do. `__state` has four bytes, which start as zeros. The first and the last are the
// caller's.
//
// `__once_begin` waits until no other task is at the work. Each call must be followed by one of `__once_end`.
_LIBCPP_HIDDEN void __once_begin(unsigned char* __state) noexcept;
_LIBCPP_HIDDEN void __once_end(unsigned char* __state) noexcept;

struct _LIBCPP_HIDDEN __once_scope {
  unsigned char* __state;
  _LIBCPP_HIDE_FROM_ABI explicit __once_scope(unsigned char* __own) : __state(__own) { __once_begin(__state); }
  _LIBCPP_HIDE_FROM_ABI ~__once_scope() { __once_end(__state); }
};

} // namespace _LIBCPP_ABI_NAMESPACE
} // namespace std
