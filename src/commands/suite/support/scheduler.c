/*
 * A small pre-emptive scheduler for the tests of threads: round robin, on Cortex-M and on QEMU's RISC-V `virt`.
 *
 * It supplies all that the runtime asks of an RTOS. A task that waits just passes its turn, and the timer starts with
 * the first thread.
 */

#include <crosskiln/rtos.h>
#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>

#pragma clang diagnostic ignored "-Watomic-alignment"

enum { STACK_SIZE = 24 * 1024, STACK_MARK = 0x5ca1ab1e };

static struct task {
    struct crosskiln_context context;
    struct task *next;
    void (*run)(void *);
    void *argument;
    char *top;
    volatile char is_woken, has_ended, has_run;
#if defined(__arm__)
    uint32_t *registers;
#else
    jmp_buf registers;
#endif
    /* The stack follows, so an overflow changes this first. */
    unsigned mark;
} main_task = {.next = &main_task, .has_run = 1, .mark = STACK_MARK}, *volatile running = &main_task, *ended;

static void start_timer(void), pass_turn(void);

__attribute__((constructor(101))) static void adopt_main(void)
{
    static char thread_locals[4096];
    if ((char *)crosskiln_context_init(&main_task.context, thread_locals + sizeof thread_locals) < thread_locals)
        abort();
    crosskiln_context_enter(&main_task.context);
}

/* With interrupts off. */
static void choose_next(void)
{
    if (running->mark != STACK_MARK)
        __builtin_trap();
    while (running->next->has_ended) {
        struct task *task = running->next;
        running->next = task->next;
        task->next = ended;
        ended = task;
    }
    running = running->next;
    crosskiln_context_enter(&running->context);
}

static void run_task(void)
{
    running->run(running->argument);
    running->has_ended = 1;
    for (;;)
        pass_turn();
}

#if defined(__arm__)

#define REGISTER(address) (*(volatile uint32_t *)(address))

static void disable_interrupts(void) { __asm__ volatile("cpsid i" ::: "memory"); }
static void enable_interrupts(void) { __asm__ volatile("cpsie i" ::: "memory"); }

static void start_timer(void)
{
    REGISTER(0xe000e014) = 5000;
    REGISTER(0xe000e010) = 7;
}

static void pass_turn(void)
{
    REGISTER(0xe000ed04) = 1 << 28;
    __asm__ volatile("dsb; isb" ::: "memory");
}

void SysTick_Handler(void) { pass_turn(); }

/* The handler saves r4 to r11, the value that it returns with, a word for alignment, and s16 to s31. */
enum { RETURN_VALUE = 8, SAVED_WORDS = 26, CORES_WORDS = 8 };

__attribute__((used)) static uint32_t *switch_registers(uint32_t *saved)
{
    running->registers = saved;
    choose_next();
    if (!running->has_run) {
        running->has_run = 1;
        uint32_t *by_core = (uint32_t *)running->top - CORES_WORDS;
        by_core[5] = 0;
        by_core[6] = (uint32_t)run_task & ~1u;
        by_core[7] = 1 << 24;
        running->registers = by_core - SAVED_WORDS;
        /* To the process stack, with no floating-point state. */
        running->registers[RETURN_VALUE] = saved[RETURN_VALUE] | 0x14;
    }
    return running->registers;
}

#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
#define FLOATS(instruction) instruction " r1, {s16-s31}\n"
#else
#define FLOATS(instruction)
#endif

/* `main` stays on the main stack, and handlers run below what it has saved there. */
__attribute__((naked)) void PendSV_Handler(void)
{
    __asm__("mrs r0, psp; subs r0, #104\n"
            "mov r1, lr; lsls r1, r1, #29; bmi 1f; sub sp, #104; mov r0, sp\n"
            "1: mov r1, r0; stm r1!, {r4-r7}\n"
            "mov r2, r8; mov r3, r9; mov r4, r10; mov r5, r11; mov r6, lr; stm r1!, {r2-r7}\n" FLOATS("vstm")
            "bl switch_registers\n"
            "mov r1, r0; adds r1, #16; ldm r1!, {r2-r7}\n" FLOATS("vldm")
            "mov r8, r2; mov r9, r3; mov r10, r4; mov r11, r5; mov lr, r6; ldm r0!, {r4-r7}; adds r0, #88\n"
            "mov r1, lr; lsls r1, r1, #29; bmi 2f; mov sp, r0; bx lr\n"
            "2: msr psp, r0; bx lr");
}

#elif defined(__riscv)

#define CSR(code) ".option push; .option arch, +zicsr\n" code "\n.option pop"
#define TIME ((volatile uint32_t *)0x200bff8)
#define ALARM ((volatile uint32_t *)0x2004000)

static uintptr_t fault_handler;

static void disable_interrupts(void) { __asm__ volatile(CSR("csrci mstatus, 8") ::: "memory"); }
static void enable_interrupts(void) { __asm__ volatile(CSR("csrsi mstatus, 8") ::: "memory"); }

static void set_alarm(void)
{
    uint32_t high, low;
    do
        high = TIME[1], low = TIME[0];
    while (high != TIME[1]);
    uint64_t time = ((uint64_t)high << 32 | low) + 2000;
    ALARM[1] = -1;
    ALARM[0] = time;
    ALARM[1] = time >> 32;
}

static void run_first_turn(void)
{
    enable_interrupts();
    run_task();
}

/* With interrupts off. */
__attribute__((noinline)) static void switch_tasks(void)
{
    if (setjmp(running->registers))
        return;
    choose_next();
    if (running->has_run)
        longjmp(running->registers, 1);
    running->has_run = 1;
    __asm__ volatile("mv sp, %0; li ra, 0; jr %1" : : "r"(running->top), "r"(run_first_turn) : "ra", "memory");
}

static void pass_turn(void)
{
    uintptr_t status;
    __asm__ volatile(CSR("csrrci %0, mstatus, 8") : "=r"(status) : : "memory");
    switch_tasks();
    if (status & 8)
        enable_interrupts();
}

__attribute__((interrupt("machine"), aligned(4))) static void on_trap(void)
{
    intptr_t cause, place, status;
    __asm__ volatile(CSR("csrr %0, mcause; csrr %1, mepc; csrr %2, mstatus") : "=r"(cause), "=r"(place), "=r"(status));
    if (cause >= 0) {
        /* The fault happens again, and the start-up code reports it. */
        __asm__ volatile(CSR("csrw mtvec, %0; csrw mie, zero") : : "r"(fault_handler));
        return;
    }
    set_alarm();
    switch_tasks();
    __asm__ volatile(CSR("csrw mepc, %0; csrw mstatus, %1") : : "r"(place), "r"(status));
}

static void start_timer(void)
{
    if (fault_handler)
        return;
    set_alarm();
    __asm__ volatile(CSR("csrrw %0, mtvec, %1; csrs mie, %2") : "=&r"(fault_handler) : "r"(on_trap), "r"(0x80));
}

#endif

struct crosskiln_task *crosskiln_rtos_task(void) { return &running->context.task; }

static struct task *take_ended(void)
{
    disable_interrupts();
    struct task *task = ended;
    if (task)
        ended = task->next;
    enable_interrupts();
    return task;
}

int crosskiln_rtos_start(void (*run)(void *), void *argument)
{
    /* One at a time: a task that took the whole list could lose its turn, while the others fill the heap. */
    for (struct task *task; (task = take_ended());) {
        crosskiln_context_free(&task->context);
        free(task);
    }

    struct task *task = malloc(sizeof *task + STACK_SIZE);
    if (!task)
        return EAGAIN;
    *task = (struct task){.run = run, .argument = argument, .mark = STACK_MARK};
    task->top = (char *)((uintptr_t)crosskiln_context_init(&task->context, (char *)(task + 1) + STACK_SIZE) & -16);
    disable_interrupts();
    task->next = running->next;
    running->next = task;
    start_timer();
    enable_interrupts();
    return 0;
}

void crosskiln_rtos_wait(int64_t nanoseconds)
{
    int has_end = nanoseconds != CROSSKILN_FOREVER;
    int64_t start = has_end ? crosskiln_rtos_clock() : 0;
    do
        pass_turn();
    while (!running->is_woken && !(has_end && crosskiln_rtos_clock() - start >= nanoseconds));
    running->is_woken = 0;
}

void crosskiln_rtos_wake(struct crosskiln_task *task) { ((struct task *)task)->is_woken = 1; }

struct __lock {
    struct task *owner;
    unsigned depth;
};

#if defined(__PICOLIBC__)
struct __lock __lock___libc_recursive_mutex;
#else
struct __lock __lock___malloc_recursive_mutex, __lock___sfp_recursive_mutex, __lock___atexit_recursive_mutex,
    __lock___at_quick_exit_mutex, __lock___env_recursive_mutex, __lock___tz_mutex, __lock___dd_hash_mutex,
    __lock___arc4random_mutex;
#endif

void __retarget_lock_init_recursive(_LOCK_T *lock)
{
    if (!(*lock = calloc(1, sizeof **lock)))
        __builtin_trap();
}

void __retarget_lock_close_recursive(_LOCK_T lock) { free(lock); }

int __retarget_lock_try_acquire_recursive(_LOCK_T lock)
{
    struct task *self = running, *owner = NULL;
    if (!__atomic_compare_exchange_n(&lock->owner, &owner, self, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED) && owner != self)
        return 0;
    lock->depth++;
    return 1;
}

void __retarget_lock_acquire_recursive(_LOCK_T lock)
{
    while (!__retarget_lock_try_acquire_recursive(lock))
        pass_turn();
}

void __retarget_lock_release_recursive(_LOCK_T lock)
{
    if (lock->owner != running)
        __builtin_trap();
    if (!--lock->depth)
        __atomic_store_n(&lock->owner, NULL, __ATOMIC_RELEASE);
}

void __retarget_lock_init(_LOCK_T *lock) { __retarget_lock_init_recursive(lock); }
void __retarget_lock_close(_LOCK_T lock) { __retarget_lock_close_recursive(lock); }
void __retarget_lock_acquire(_LOCK_T lock) { __retarget_lock_acquire_recursive(lock); }
void __retarget_lock_release(_LOCK_T lock) { __retarget_lock_release_recursive(lock); }
#if !defined(__PICOLIBC__)
int __retarget_lock_try_acquire(_LOCK_T lock) { return __retarget_lock_try_acquire_recursive(lock); }
#endif
