/*
 * The atomic functions that have no size in their names. A source file chooses one by a macro.
 *
 * Clang may reach one object through both kinds of function. So those for any size hand an object to the function for its
 * size where there is one, be that ours or the program's.
 */

#include "common.h"

#if __SIZEOF_POINTER__ == 8
#define WITH_16_BYTES(action) action(16, __uint128_t)
#else
#define WITH_16_BYTES(action)
#endif
#define EACH_SIZE(action) action(1, uint8_t) action(2, uint16_t) action(4, uint32_t) action(8, uint64_t) WITH_16_BYTES(action)

#define DECLARE(bytes, type) \
    type load_##bytes(const volatile void *, int) __asm__("__atomic_load_" #bytes); \
    void store_##bytes(volatile void *, type, int) __asm__("__atomic_store_" #bytes); \
    type exchange_##bytes(volatile void *, type, int) __asm__("__atomic_exchange_" #bytes); \
    bool compare_exchange_##bytes(volatile void *, type *, type, int, int) __asm__("__atomic_compare_exchange_" #bytes);
EACH_SIZE(DECLARE)

#define IS_ALIGNED_OBJECT_OF(bytes) (size == bytes && (uintptr_t)object % bytes == 0)

typedef volatile unsigned char byte;

/* Volatile bytes keep the compiler from calling `memcpy`. */
INLINE void copy(volatile void *to, const volatile void *from, size_t size)
{
    for (size_t place = 0; place < size; place++)
        ((byte *)to)[place] = ((const byte *)from)[place];
}

#if defined(DEFINES___atomic_load)

#define LOAD(bytes, type) \
    if (IS_ALIGNED_OBJECT_OF(bytes)) { \
        type found = load_##bytes(object, order); \
        copy(result, &found, bytes); \
        return; \
    }

DEFINE("__atomic_load", void, size_t size, const byte *object, byte *result, int order)
{
    EACH_SIZE(LOAD)
    uintptr_t state = __crosskiln_atomic_lock(false);
    copy(result, object, size);
    __crosskiln_atomic_unlock(state);
}

#elif defined(DEFINES___atomic_store)

#define STORE(bytes, type) \
    if (IS_ALIGNED_OBJECT_OF(bytes)) { \
        type new; \
        copy(&new, desired, bytes); \
        store_##bytes(object, new, order); \
        return; \
    }

DEFINE("__atomic_store", void, size_t size, byte *object, const byte *desired, int order)
{
    EACH_SIZE(STORE)
    uintptr_t state = __crosskiln_atomic_lock(false);
    copy(object, desired, size);
    __crosskiln_atomic_unlock(state);
}

#elif defined(DEFINES___atomic_exchange)

#define EXCHANGE(bytes, type) \
    if (IS_ALIGNED_OBJECT_OF(bytes)) { \
        type new; \
        copy(&new, desired, bytes); \
        type old = exchange_##bytes(object, new, order); \
        copy(result, &old, bytes); \
        return; \
    }

DEFINE("__atomic_exchange", void, size_t size, byte *object, const byte *desired, byte *result, int order)
{
    EACH_SIZE(EXCHANGE)
    uintptr_t state = __crosskiln_atomic_lock(false);
    /* `desired` and `result` may be the same. */
    for (size_t place = 0; place < size; place++) {
        unsigned char old = object[place];
        object[place] = desired[place];
        result[place] = old;
    }
    __crosskiln_atomic_unlock(state);
}

#elif defined(DEFINES___atomic_compare_exchange)

#define COMPARE_EXCHANGE(bytes, type) \
    if (IS_ALIGNED_OBJECT_OF(bytes)) { \
        type old, new; \
        copy(&old, expected, bytes); \
        copy(&new, desired, bytes); \
        if (compare_exchange_##bytes(object, &old, new, success, failure)) \
            return true; \
        copy(expected, &old, bytes); \
        return false; \
    }

DEFINE("__atomic_compare_exchange", bool, size_t size, byte *object, byte *expected, const byte *desired, int success,
       int failure)
{
    EACH_SIZE(COMPARE_EXCHANGE)
    uintptr_t state = __crosskiln_atomic_lock(false);
    size_t same = 0;
    while (same < size && object[same] == expected[same])
        same++;
    if (same == size)
        copy(object, desired, size);
    else
        copy(expected, object, size);
    __crosskiln_atomic_unlock(state);
    return same == size;
}

#elif defined(DEFINES___atomic_is_lock_free)

#define IS_LOCK_FREE(bytes, type) (HAS_INSTRUCTIONS(bytes) && IS_ALIGNED_OBJECT_OF(bytes)) ||

DEFINE("__atomic_is_lock_free", bool, size_t size, const volatile void *object)
{
    return EACH_SIZE(IS_LOCK_FREE) false;
}

#elif defined(DEFINES___sync_synchronize)

DEFINE("__sync_synchronize", void, void)
{
    /* Earlier Arm cores have no barrier, and keep their accesses in order. */
#if !defined(__arm__) || __ARM_ARCH >= 6
    __atomic_thread_fence(ORDER);
#endif
}

/* C11 has the rest as functions too, beside the macros of <stdatomic.h>. */
#elif defined(DEFINES_atomic_flag_test_and_set)

DEFINE("atomic_flag_test_and_set", bool, byte *flag) { return __atomic_test_and_set(flag, ORDER); }

#elif defined(DEFINES_atomic_flag_test_and_set_explicit)

DEFINE("atomic_flag_test_and_set_explicit", bool, byte *flag, int order) { return __atomic_test_and_set(flag, ORDER); }

#elif defined(DEFINES_atomic_flag_clear)

DEFINE("atomic_flag_clear", void, byte *flag) { __atomic_clear(flag, ORDER); }

#elif defined(DEFINES_atomic_flag_clear_explicit)

DEFINE("atomic_flag_clear_explicit", void, byte *flag, int order) { __atomic_clear(flag, ORDER); }

#elif defined(DEFINES_atomic_thread_fence)

DEFINE("atomic_thread_fence", void, int order) { __atomic_thread_fence(ORDER); }

#elif defined(DEFINES_atomic_signal_fence)

DEFINE("atomic_signal_fence", void, int order) { __atomic_signal_fence(ORDER); }

#endif
