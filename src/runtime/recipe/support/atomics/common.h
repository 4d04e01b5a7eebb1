/* What all the atomic functions share. They call nothing of the C library's, so that they link with `-nostdlib`. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The Thumb state of the classic cores lacks instructions for this, and clang would call these very functions. */
#if defined(__thumb__) && __ARM_ARCH < 7 && __ARM_ARCH_PROFILE != 'M'
#define STATE __attribute__((target("arm")))
#else
#define STATE
#endif

#define WEAK STATE __attribute__((weak))
#define INLINE STATE static inline

/* Clang has built-in functions of the same names, so each of ours gets its name only in assembly. */
#define DEFINE(name, result, ...) \
    result defined_function(__VA_ARGS__) __asm__(name); \
    WEAK result defined_function(__VA_ARGS__)

/* Every operation is sequentially consistent, whichever order the caller asks for. */
#define ORDER __ATOMIC_SEQ_CST

/* Where the core has instructions we use them, as other code may on the same object. */
#if !defined(__arm__)
#define HAS_INSTRUCTIONS(size) __atomic_always_lock_free(size, 0)
#elif defined(__ARM_FEATURE_LDREX)
/* Clang takes every Armv6 to have all of Armv6K's sizes. */
#define HAS_INSTRUCTIONS(size) ((__ARM_FEATURE_LDREX & (size)) && __atomic_always_lock_free(size, 0))
#else
#define HAS_INSTRUCTIONS(size) false
#endif

/* The same test guards each use of a built-in function that clang would turn into a call. */
#pragma clang diagnostic ignored "-Watomic-alignment"

/* No interrupt can split one store, but it could land within another core's operation. */
uintptr_t __crosskiln_atomic_lock(bool is_one_store);
void __crosskiln_atomic_unlock(uintptr_t state);
