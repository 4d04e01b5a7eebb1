/*
 * What the runtime needs of an RTOS, besides the C library's `__retarget_lock_*` functions of <sys/lock.h>.
 *
 * The runtime has a default for each function, which suits a program with one thread.
 */
#ifndef CROSSKILN_RTOS_H
#define CROSSKILN_RTOS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/lock.h>

#if defined(__PICOLIBC__)
#include <picotls.h>
#else
#include <sys/reent.h>
#endif

#if defined(__cplusplus)
extern "C" {
#endif

/* The C++ library's state for one task. It starts as zeros, and only the runtime uses its members. */
struct crosskiln_task {
    void *__exceptions[3];
    void (*__end)(void);
    void *__destructors, *__identity, *__values[2];
};

#define CROSSKILN_FOREVER INT64_MAX

/* The running task's state. */
struct crosskiln_task *crosskiln_rtos_task(void);

/* Starts a task that calls `run(argument)` and then ends. Returns 0, or a value of `errno`. */
int crosskiln_rtos_start(void (*__run)(void *), void *__argument);

/*
 * Blocks the running task until it is woken, or for that many nanoseconds, or CROSSKILN_FOREVER. It may return early,
 * and must if the task was woken since its last wait. With 0 it only lets other tasks run.
 */
void crosskiln_rtos_wait(int64_t __nanoseconds);

/* Ends that task's wait, or its next one. The caller holds the heap's lock, so this must not block. */
void crosskiln_rtos_wake(struct crosskiln_task *__task);

/* Nanoseconds since some fixed moment. */
int64_t crosskiln_rtos_clock(void);

/* Takes the lock if that needs no waiting, and then returns 1. picolibc does not declare it. */
struct __lock;
int __retarget_lock_try_acquire_recursive(struct __lock *__lock);

/* The rest is for the RTOS to call. */

/* Runs the destructors of the running task's `thread_local` objects. A task calls it just before it ends. */
static __inline__ void crosskiln_task_end(void)
{
    struct crosskiln_task *__task = crosskiln_rtos_task();
    if (__task->__end)
        __task->__end();
}

/* All that the libraries keep for one task: the C++ state, the thread-locals and `errno`. */
struct crosskiln_context {
    struct crosskiln_task task;
    void *__thread_locals;
#if !defined(__PICOLIBC__)
    struct _reent __library;
#endif
};

#if !defined(__PICOLIBC__)
/* Our start-up code for newlib has these. With any other, there are no thread-locals. */
__attribute__((__weak__)) void _init_tls(void *), _set_tls(void *);
__attribute__((__weak__)) size_t _tls_size(void), _tls_align(void);
#endif

/* Makes a new task's context. Its thread-locals take the top of its stack, and the new top is returned. */
static __inline__ void *crosskiln_context_init(struct crosskiln_context *__context, void *__top)
{
    /* Symbols are read through memory, since code cannot reach a small number from every address. */
#if !defined(__PICOLIBC__)
    static size_t (*const volatile __size_of)(void) = _tls_size, (*const volatile __alignment_of)(void) = _tls_align;
    static void (*const volatile __init)(void *) = _init_tls;
    uintptr_t __size = __size_of ? __size_of() : 0, __alignment = __size ? __alignment_of() : 1;
#elif defined(__THREAD_LOCAL_STORAGE)
    static char *const volatile __numbers[] = {__tls_size, __tls_align};
    void (*const __init)(void *) = _init_tls;
    uintptr_t __size = (uintptr_t)__numbers[0], __alignment = (uintptr_t)__numbers[1];
#else
    void (*const __init)(void *) = 0;
    uintptr_t __size = 0, __alignment = 1;
#endif
    __builtin_memset(__context, 0, sizeof *__context);
#if !defined(__PICOLIBC__)
    _REENT_INIT_PTR_ZEROED(&__context->__library);
#endif
    if (!__size)
        return __top;
    __context->__thread_locals = (void *)(((uintptr_t)__top - __size) & -(__alignment < 16 ? 16 : __alignment));
    __init(__context->__thread_locals);
    /* Some schedulers write at the top itself. */
    return (char *)__context->__thread_locals - 16;
}

/* Makes the libraries use this context. The scheduler calls it on each switch. */
static __inline__ void crosskiln_context_enter(struct crosskiln_context *__context)
{
#if !defined(__PICOLIBC__)
    static void (*const volatile __set)(void *) = _set_tls;
    _impure_ptr = &__context->__library;
    if (__context->__thread_locals)
        __set(__context->__thread_locals);
#elif defined(__THREAD_LOCAL_STORAGE)
    if (__context->__thread_locals)
        _set_tls(__context->__thread_locals);
#else
    (void)__context;
#endif
}

/* Frees what the C library took for a task that has ended. Another task calls it. */
static __inline__ void crosskiln_context_free(struct crosskiln_context *__context)
{
#if !defined(__PICOLIBC__)
    _reclaim_reent(&__context->__library);
#else
    (void)__context;
#endif
}

#if defined(__cplusplus)
}
#endif

#endif
