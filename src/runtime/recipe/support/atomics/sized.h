/* The atomic functions for an aligned object of SIZE bytes. A source file expands one of the macros at the end. */

#include "common.h"

#if SIZE == 1
typedef uint8_t value;
typedef int8_t signed_value;
#elif SIZE == 2
typedef uint16_t value;
typedef int16_t signed_value;
#elif SIZE == 4
typedef uint32_t value;
typedef int32_t signed_value;
#elif SIZE == 8
typedef uint64_t value;
typedef int64_t signed_value;
#else
typedef __uint128_t value;
typedef __int128_t signed_value;
#endif

/* The code generator's own calls leave the rest of a small argument's register undefined. */
#if SIZE < __SIZEOF_POINTER__
typedef uintptr_t argument;
#else
typedef value argument;
#endif

/* It takes the result of a `__sync_*` function to be extended as by the core's own atomic instructions. */
#if defined(__riscv)
typedef signed_value sync_result;
#else
typedef value sync_result;
#endif

#define FITS_REGISTER (SIZE <= __SIZEOF_POINTER__)

#define RESULT_OF_swap(old, new) (new)
#define RESULT_OF_add(old, new) (old + new)
#define RESULT_OF_sub(old, new) (old - new)
#define RESULT_OF_and(old, new) (old & new)
#define RESULT_OF_or(old, new) (old | new)
#define RESULT_OF_xor(old, new) (old ^ new)
#define RESULT_OF_nand(old, new) ~(old & new)
#define RESULT_OF_min(old, new) ((signed_value)old < (signed_value)new ? old : new)
#define RESULT_OF_max(old, new) ((signed_value)old > (signed_value)new ? old : new)
#define RESULT_OF_umin(old, new) (old < new ? old : new)
#define RESULT_OF_umax(old, new) (old > new ? old : new)

INLINE value load(volatile value *object)
{
    if (HAS_INSTRUCTIONS(SIZE))
        return __atomic_load_n(object, ORDER);
    if (FITS_REGISTER) {
        value found = *object;
        __atomic_thread_fence(ORDER);
        return found;
    }
    uintptr_t state = __crosskiln_atomic_lock(false);
    value found = *object;
    __crosskiln_atomic_unlock(state);
    return found;
}

INLINE void store(volatile value *object, value desired)
{
    if (HAS_INSTRUCTIONS(SIZE)) {
        __atomic_store_n(object, desired, ORDER);
        return;
    }
    uintptr_t state = __crosskiln_atomic_lock(FITS_REGISTER);
    *object = desired;
    __crosskiln_atomic_unlock(state);
}

/* Returns what the object held. */
INLINE value compare_and_swap(volatile value *object, value expected, value desired)
{
    if (HAS_INSTRUCTIONS(SIZE)) {
        __atomic_compare_exchange_n(object, &expected, desired, false, ORDER, ORDER);
        return expected;
    }
    uintptr_t state = __crosskiln_atomic_lock(false);
    value found = *object;
    if (found == expected)
        *object = desired;
    __crosskiln_atomic_unlock(state);
    return found;
}

#define UPDATE(operation) \
    value old, operand = given; \
    if (HAS_INSTRUCTIONS(SIZE)) { \
        old = *object; \
        while (!__atomic_compare_exchange_n(object, &old, RESULT_OF_##operation(old, operand), true, ORDER, ORDER)) {} \
        return old; \
    } \
    uintptr_t state = __crosskiln_atomic_lock(false); \
    old = *object; \
    *object = RESULT_OF_##operation(old, operand); \
    __crosskiln_atomic_unlock(state); \
    return old;

#define ATOMIC_LOAD(name) \
    DEFINE(name, value, volatile value *object, int order) { return load(object); }

#define ATOMIC_STORE(name) \
    DEFINE(name, void, volatile value *object, argument desired, int order) { store(object, desired); }

#define ATOMIC_UPDATE(name, operation) \
    DEFINE(name, value, volatile value *object, argument given, int order) { UPDATE(operation) }

#define ATOMIC_COMPARE_EXCHANGE(name) \
    DEFINE(name, bool, volatile value *object, value *expected, argument desired, int success, int failure) \
    { \
        value wanted = *expected, found = compare_and_swap(object, wanted, desired); \
        if (found != wanted) \
            *expected = found; \
        return found == wanted; \
    }

#define SYNC_UPDATE(name, operation) \
    DEFINE(name, sync_result, volatile value *object, argument given) { UPDATE(operation) }

#define SYNC_COMPARE_AND_SWAP(name) \
    DEFINE(name, sync_result, volatile value *object, argument expected, argument desired) \
    { \
        return compare_and_swap(object, expected, desired); \
    }
