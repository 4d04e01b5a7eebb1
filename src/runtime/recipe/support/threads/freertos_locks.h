/*
 * The C library's locks on FreeRTOS. A part of <crosskiln/freertos.h>.
 *
 * The heap's lock suspends the scheduler, as FreeRTOS's own heaps do, so `malloc` works where a task cannot block. The
 * others are mutexes. Nothing here enters a critical section before the scheduler runs, since on many ports that
 * leaves interrupts off until it does.
 */

#if defined(__cplusplus)
extern "C" {
#endif

/* A backtrace shows the cause by the function's name. */
#define CROSSKILN_STOP(cause) \
    __attribute__((noinline, noreturn, unused)) static void cause(void) \
    { \
        configASSERT(!#cause[0]); \
        __builtin_trap(); \
    }
CROSSKILN_STOP(crosskiln_no_memory_for_a_lock)
CROSSKILN_STOP(crosskiln_interrupt_needs_the_heap_while_a_task_has_it)
CROSSKILN_STOP(crosskiln_wait_where_no_task_can_block)

/* Whether this is an interrupt's handler or a critical section. */
static int crosskiln_cannot_switch(void)
{
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
    uint32_t handler, all, below = 0;
    __asm__ volatile("mrs %0, ipsr; mrs %1, primask" : "=r"(handler), "=r"(all));
#if __ARM_ARCH_ISA_THUMB == 2
    __asm__ volatile("mrs %0, basepri" : "=r"(below));
#endif
    return (handler | all | below) != 0;
#elif defined(__riscv)
    unsigned long status;
    __asm__ volatile(".insn i 0x73, 2, %0, zero, 0x300 # csrr mstatus" : "=r"(status));
    return !(status & 8);
#else
    return 0;
#endif
}

static int crosskiln_has_started(void)
{
    return xTaskGetSchedulerState() != taskSCHEDULER_NOT_STARTED;
}

static int crosskiln_can_block(void)
{
    return xTaskGetSchedulerState() == taskSCHEDULER_RUNNING && !crosskiln_cannot_switch();
}

static volatile unsigned crosskiln_heap_depth;

static void crosskiln_lock_heap(void)
{
    if (!crosskiln_has_started())
        return;
    if (!crosskiln_cannot_switch()) {
        vTaskSuspendAll();
        crosskiln_heap_depth = crosskiln_heap_depth + 1;
    } else if (crosskiln_heap_depth) {
        crosskiln_interrupt_needs_the_heap_while_a_task_has_it();
    }
}

static void crosskiln_unlock_heap(void)
{
    if (crosskiln_heap_depth) {
        crosskiln_heap_depth = crosskiln_heap_depth - 1;
        (void)xTaskResumeAll();
    }
}

#if configSUPPORT_DYNAMIC_ALLOCATION
#define CROSSKILN_ALLOCATE pvPortMalloc
#define CROSSKILN_FREE vPortFree
#else
#define CROSSKILN_ALLOCATE malloc
#define CROSSKILN_FREE free
#endif

static SemaphoreHandle_t crosskiln_new_semaphore(int is_mutex)
{
#if configSUPPORT_DYNAMIC_ALLOCATION
    SemaphoreHandle_t made = is_mutex ? xSemaphoreCreateRecursiveMutex() : xSemaphoreCreateBinary();
#else
    StaticSemaphore_t *room = (StaticSemaphore_t *)malloc(sizeof *room);
    SemaphoreHandle_t made = !room     ? NULL
                             : is_mutex ? xSemaphoreCreateRecursiveMutexStatic(room)
                                        : xSemaphoreCreateBinaryStatic(room);
#endif
    if (!made)
        crosskiln_no_memory_for_a_lock();
    return made;
}

static void crosskiln_delete_semaphore(SemaphoreHandle_t semaphore)
{
    if (!semaphore)
        return;
    vSemaphoreDelete(semaphore);
#if !configSUPPORT_DYNAMIC_ALLOCATION
    free(semaphore);
#endif
}

struct __lock {
    /* Made when a task first takes the lock. */
    SemaphoreHandle_t volatile mutex;
    /* How often it is held by code that could not block, and so went on without the mutex. */
    unsigned char skipped;
    unsigned char is_in_use;
};

#if defined(__PICOLIBC__)
struct __lock __lock___libc_recursive_mutex;
#define CROSSKILN_HEAP_LOCK (&__lock___libc_recursive_mutex)
#else
struct __lock __lock___malloc_recursive_mutex, __lock___sfp_recursive_mutex, __lock___atexit_recursive_mutex,
    __lock___at_quick_exit_mutex, __lock___env_recursive_mutex, __lock___tz_mutex, __lock___dd_hash_mutex,
    __lock___arc4random_mutex;
#define CROSSKILN_HEAP_LOCK (&__lock___malloc_recursive_mutex)
#endif

/* The standard streams and static initialisers get their locks from here, often before the scheduler runs. */
static struct __lock crosskiln_first_locks[12];
#define CROSSKILN_FIRST_LOCKS_END (crosskiln_first_locks + sizeof crosskiln_first_locks / sizeof(struct __lock))

void __retarget_lock_init_recursive(_LOCK_T *place)
{
    struct __lock *lock = crosskiln_first_locks;
    crosskiln_lock_heap();
    while (lock < CROSSKILN_FIRST_LOCKS_END && lock->is_in_use)
        lock++;
    if (lock == CROSSKILN_FIRST_LOCKS_END && !(lock = (struct __lock *)CROSSKILN_ALLOCATE(sizeof *lock)))
        crosskiln_no_memory_for_a_lock();
    lock->mutex = NULL;
    lock->skipped = 0;
    lock->is_in_use = 1;
    crosskiln_unlock_heap();
    *place = lock;
}

void __retarget_lock_close_recursive(_LOCK_T lock)
{
    crosskiln_delete_semaphore(lock->mutex);
    if ((uintptr_t)lock - (uintptr_t)crosskiln_first_locks < sizeof crosskiln_first_locks)
        *(volatile unsigned char *)&lock->is_in_use = 0;
    else
        CROSSKILN_FREE(lock);
}

static int crosskiln_take(_LOCK_T lock, TickType_t ticks)
{
    if (!crosskiln_can_block()) {
        lock->skipped = (unsigned char)(lock->skipped + crosskiln_has_started());
        return 1;
    }
    if (!lock->mutex) {
        crosskiln_lock_heap();
        if (!lock->mutex)
            lock->mutex = crosskiln_new_semaphore(1);
        crosskiln_unlock_heap();
    }
    return xSemaphoreTakeRecursive(lock->mutex, ticks) == pdTRUE;
}

void __retarget_lock_acquire_recursive(_LOCK_T lock)
{
    if (lock == CROSSKILN_HEAP_LOCK)
        crosskiln_lock_heap();
    else
        /* Without `INCLUDE_vTaskSuspend`, even the longest wait ends. */
        while (!crosskiln_take(lock, portMAX_DELAY)) {}
}

int __retarget_lock_try_acquire_recursive(_LOCK_T lock)
{
    if (lock != CROSSKILN_HEAP_LOCK)
        return crosskiln_take(lock, 0);
    crosskiln_lock_heap();
    return 1;
}

void __retarget_lock_release_recursive(_LOCK_T lock)
{
    if (lock == CROSSKILN_HEAP_LOCK)
        crosskiln_unlock_heap();
    else if (lock->skipped)
        lock->skipped--;
    else if (lock->mutex)
        (void)xSemaphoreGiveRecursive(lock->mutex);
}

void __retarget_lock_init(_LOCK_T *place) { __retarget_lock_init_recursive(place); }
void __retarget_lock_close(_LOCK_T lock) { __retarget_lock_close_recursive(lock); }
void __retarget_lock_acquire(_LOCK_T lock) { __retarget_lock_acquire_recursive(lock); }
void __retarget_lock_release(_LOCK_T lock) { __retarget_lock_release_recursive(lock); }
#if !defined(__PICOLIBC__)
int __retarget_lock_try_acquire(_LOCK_T lock) { return __retarget_lock_try_acquire_recursive(lock); }
#endif

#if defined(__cplusplus)
}
#endif
