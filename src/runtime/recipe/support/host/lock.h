/* Keeps an RTOS's other tasks from what all share here. It is recursive. Its holder must not wait for anything else. */

#if defined(FOR_PICOLIBC)
#include <sys/lock.h>

static inline void lock(void) { __LIBC_LOCK(); }
static inline void unlock(void) { __LIBC_UNLOCK(); }
#else
#include <malloc.h>
#include <reent.h>

static inline void lock(void) { __malloc_lock(_REENT); }
static inline void unlock(void) { __malloc_unlock(_REENT); }
#endif
