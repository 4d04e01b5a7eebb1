/* The atomic functions whose arguments mix types or address spaces. They call those that libclc has from 22 on. */
#include "common.h"

#if __clang_major__ >= 22
#define SEQUENTIAL ((memory_order)__ATOMIC_SEQ_CST)

#if defined(__AMDGCN__) && !defined(__opencl_c_generic_address_space)
#define EXCHANGE(name, type, ...) __opencl_##name(__VA_ARGS__)
#else
#define EXCHANGE(name, type, object, ...)                                                                             \
    name##_explicit((volatile __generic atomic_##type *)object, (__generic type *)__VA_ARGS__)
#endif
#define COMPARE_EXCHANGE(name, type, space, own_space)                                                                 \
    BUILT_IN bool name##_explicit(volatile space atomic_##type *object, own_space type *expected, type desired,       \
                                  memory_order success, memory_order failure, memory_scope scope) {                    \
        type seen = *expected;                                                                                         \
        if (EXCHANGE(name, type, object, &seen, desired, success, failure, scope))                                     \
            return true;                                                                                               \
        *expected = seen;                                                                                              \
        return false;                                                                                                  \
    }                                                                                                                  \
    BUILT_IN bool name##_explicit(volatile space atomic_##type *object, own_space type *expected, type desired,       \
                                  memory_order success, memory_order failure) {                                        \
        return name##_explicit(object, expected, desired, success, failure, memory_scope_device);                      \
    }                                                                                                                  \
    BUILT_IN bool name(volatile space atomic_##type *object, own_space type *expected, type desired) {                 \
        return name##_explicit(object, expected, desired, SEQUENTIAL, SEQUENTIAL);                                     \
    }
#define IN_MIXED_SPACES(name, type)                                                                                    \
    COMPARE_EXCHANGE(name, type, __global, __local)                                                                    \
    COMPARE_EXCHANGE(name, type, __global, __private)                                                                  \
    COMPARE_EXCHANGE(name, type, __local, __global)                                                                    \
    COMPARE_EXCHANGE(name, type, __local, __private)
#define STRONG_AND_WEAK(type)                                                                                          \
    IN_MIXED_SPACES(atomic_compare_exchange_strong, type) IN_MIXED_SPACES(atomic_compare_exchange_weak, type)

STRONG_AND_WEAK(int)
STRONG_AND_WEAK(uint)
STRONG_AND_WEAK(float)

#ifdef cl_khr_int64_extended_atomics
STRONG_AND_WEAK(long)
STRONG_AND_WEAK(ulong)
STRONG_AND_WEAK(double)

/* For `atomic_uintptr_t` with a `ptrdiff_t`, and their kin. */
#define FETCH(name, type, operand, space)                                                                              \
    BUILT_IN type name##_explicit(volatile space atomic_##type *object, operand value, memory_order order,             \
                                  memory_scope scope) {                                                                \
        return __opencl_##name(object, (type)value, order, scope);                                                     \
    }                                                                                                                  \
    BUILT_IN type name##_explicit(volatile space atomic_##type *object, operand value, memory_order order) {           \
        return name##_explicit(object, value, order, memory_scope_device);                                             \
    }                                                                                                                  \
    BUILT_IN type name(volatile space atomic_##type *object, operand value) {                                          \
        return name##_explicit(object, value, SEQUENTIAL);                                                             \
    }
#define IN_EACH_SPACE(name, type, operand)                                                                             \
    FETCH(name, type, operand, __generic) FETCH(name, type, operand, __global) FETCH(name, type, operand, __local)
#define WITH_OTHER_SIGN(name) IN_EACH_SPACE(name, ulong, long) IN_EACH_SPACE(name, long, ulong)

WITH_OTHER_SIGN(atomic_fetch_add)
WITH_OTHER_SIGN(atomic_fetch_sub)
WITH_OTHER_SIGN(atomic_fetch_and)
WITH_OTHER_SIGN(atomic_fetch_or)
WITH_OTHER_SIGN(atomic_fetch_xor)
WITH_OTHER_SIGN(atomic_fetch_min)
WITH_OTHER_SIGN(atomic_fetch_max)
#endif
#endif
