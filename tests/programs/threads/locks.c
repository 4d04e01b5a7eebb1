/* The C library's locks alone, which count how they are used. */

#include <sys/lock.h>

struct __lock {
    int depth;
};

#if defined(__PICOLIBC__)
struct __lock __lock___libc_recursive_mutex;
#else
struct __lock __lock___malloc_recursive_mutex, __lock___sfp_recursive_mutex, __lock___atexit_recursive_mutex,
    __lock___at_quick_exit_mutex, __lock___env_recursive_mutex, __lock___tz_mutex, __lock___dd_hash_mutex,
    __lock___arc4random_mutex;
#endif

enum { CLOSED = -1 };
static struct __lock made[64], *next = made;
int locks_open, locks_held;

void __retarget_lock_init_recursive(_LOCK_T *lock)
{
    *lock = next++;
    locks_open++;
}

void __retarget_lock_close_recursive(_LOCK_T lock)
{
    if (lock->depth)
        __builtin_trap();
    lock->depth = CLOSED;
    locks_open--;
}

void __retarget_lock_acquire_recursive(_LOCK_T lock)
{
    if (lock->depth++ == CLOSED)
        __builtin_trap();
    locks_held++;
}

void __retarget_lock_release_recursive(_LOCK_T lock)
{
    if (lock->depth-- <= 0)
        __builtin_trap();
    locks_held--;
}

void __retarget_lock_init(_LOCK_T *lock) { __retarget_lock_init_recursive(lock); }
void __retarget_lock_close(_LOCK_T lock) { __retarget_lock_close_recursive(lock); }
void __retarget_lock_acquire(_LOCK_T lock) { __retarget_lock_acquire_recursive(lock); }
void __retarget_lock_release(_LOCK_T lock) { __retarget_lock_release_recursive(lock); }
