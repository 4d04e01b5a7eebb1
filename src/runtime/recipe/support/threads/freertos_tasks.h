/* The functions of <crosskiln/rtos.h> on FreeRTOS. A part of <crosskiln/freertos.h>. */

/* For each `std::thread`. Any expression will do, so a program can vary these. */
#if !defined(CROSSKILN_THREAD_STACK_BYTES)
#define CROSSKILN_THREAD_STACK_BYTES 8192
#endif
#if !defined(CROSSKILN_THREAD_PRIORITY)
#define CROSSKILN_THREAD_PRIORITY (crosskiln_has_started() ? uxTaskPriorityGet(NULL) : tskIDLE_PRIORITY + 1)
#endif

#if portSTACK_GROWTH > 0
#error "thread-locals take the top of a stack that grows down"
#endif

#if defined(__cplusplus)
extern "C" {
#endif

/* Null until the scheduler starts. */
static struct crosskiln_freertos_task *volatile crosskiln_running;

void *crosskiln_freertos_created(struct crosskiln_freertos_task *task, void *top_of_stack)
{
    task->wake_up = NULL;
    task->is_woken = 0;
    return crosskiln_context_init(&task->context, top_of_stack);
}

void crosskiln_freertos_switched(struct crosskiln_freertos_task *task)
{
    crosskiln_running = task;
    crosskiln_context_enter(&task->context);
}

/* A task that another deletes is stopped anywhere, so its destructors cannot run. */
void crosskiln_freertos_deleting(void *handle)
{
    if (crosskiln_can_block() && (!handle || handle == (void *)xTaskGetCurrentTaskHandle()))
        crosskiln_task_end();
}

void crosskiln_freertos_deleted(struct crosskiln_freertos_task *task)
{
    crosskiln_delete_semaphore((SemaphoreHandle_t)task->wake_up);
    crosskiln_context_free(&task->context);
}

struct crosskiln_task *crosskiln_rtos_task(void)
{
    static struct crosskiln_freertos_task of_main;
    struct crosskiln_freertos_task *running = crosskiln_running;
    return &(running ? running : &of_main)->context.task;
}

#if configSUPPORT_DYNAMIC_ALLOCATION

struct crosskiln_work {
    void (*run)(void *);
    void *argument;
};

static void crosskiln_thread(void *given)
{
    struct crosskiln_work work = *(struct crosskiln_work *)given;
    vPortFree(given);
    work.run(work.argument);
    vTaskDelete(NULL);
}

int crosskiln_rtos_start(void (*run)(void *), void *argument)
{
    size_t words = (CROSSKILN_THREAD_STACK_BYTES) / sizeof(StackType_t);
    if ((configSTACK_DEPTH_TYPE)words != words)
        return EINVAL;
    struct crosskiln_work *work = (struct crosskiln_work *)pvPortMalloc(sizeof *work);
    if (!work)
        return EAGAIN;
    work->run = run;
    work->argument = argument;
    if (xTaskCreate(crosskiln_thread, "thread", (configSTACK_DEPTH_TYPE)words, work, CROSSKILN_THREAD_PRIORITY, NULL) == pdPASS)
        return 0;
    vPortFree(work);
    return EAGAIN;
}

#else

int crosskiln_rtos_start(void (*run)(void *), void *argument)
{
    (void)run;
    (void)argument;
    return ENOSYS;
}

#endif

#define CROSSKILN_SECOND INT64_C(1000000000)

void crosskiln_rtos_wait(int64_t nanoseconds)
{
    struct crosskiln_freertos_task *task = crosskiln_running;
    if (nanoseconds == 0) {
        if (crosskiln_can_block())
            taskYIELD();
        return;
    }
    if (!crosskiln_can_block())
        crosskiln_wait_where_no_task_can_block();
    if (!task->wake_up)
        task->wake_up = crosskiln_new_semaphore(0);
    /* Rounded up, and with one tick more, since the present one is partly over. */
    const int64_t rate = (int64_t)(configTICK_RATE_HZ);
    uint64_t ticks = (uint64_t)(nanoseconds / CROSSKILN_SECOND * rate +
                                (nanoseconds % CROSSKILN_SECOND * rate + CROSSKILN_SECOND - 1) / CROSSKILN_SECOND + 1);
    TickType_t limit = nanoseconds == CROSSKILN_FOREVER ? portMAX_DELAY : (TickType_t)(portMAX_DELAY - 1);
    if (!task->is_woken)
        (void)xSemaphoreTake((SemaphoreHandle_t)task->wake_up, ticks < limit ? (TickType_t)ticks : limit);
    task->is_woken = 0;
}

void crosskiln_rtos_wake(struct crosskiln_task *state)
{
    struct crosskiln_freertos_task *task = (struct crosskiln_freertos_task *)state;
    task->is_woken = 1;
    if (task->wake_up)
        (void)xSemaphoreGive((SemaphoreHandle_t)task->wake_up);
}

/* The kernel counts how often the ticks have wrapped. Reading twice needs no critical section. */
int64_t crosskiln_rtos_clock(void)
{
    TimeOut_t now, again;
    do {
        vTaskInternalSetTimeOutState(&now);
        vTaskInternalSetTimeOutState(&again);
    } while (now.xOverflowCount != again.xOverflowCount || now.xTimeOnEntering != again.xTimeOnEntering);
    const int64_t rate = (int64_t)(configTICK_RATE_HZ);
    int64_t ticks = (int64_t)((uint64_t)now.xOverflowCount * ((uint64_t)portMAX_DELAY + 1) + now.xTimeOnEntering);
    return ticks / rate * CROSSKILN_SECOND + ticks % rate * CROSSKILN_SECOND / rate;
}

#if defined(__cplusplus)
}
#endif
