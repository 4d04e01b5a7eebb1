/*
 * Gives each FreeRTOS task its own `errno`, thread-locals and C++ state. Include it at the end of FreeRTOSConfig.h, and
 * <crosskiln/freertos.h> in one C file.
 */
#if !defined(CROSSKILN_FREERTOS_CONFIG_H) && !defined(__ASSEMBLER__)
#define CROSSKILN_FREERTOS_CONFIG_H

#include <crosskiln/rtos.h>

#if defined(__cplusplus)
extern "C" {
#endif

struct crosskiln_freertos_task {
    struct crosskiln_context context;
    /* A binary semaphore, made at the first wait. Task notifications stay the program's. */
    void *volatile wake_up;
    volatile char is_woken;
};

void *crosskiln_freertos_created(struct crosskiln_freertos_task *task, void *top_of_stack);
void crosskiln_freertos_switched(struct crosskiln_freertos_task *task);
void crosskiln_freertos_deleting(void *handle);
void crosskiln_freertos_deleted(struct crosskiln_freertos_task *task);

#if defined(__cplusplus)
}
#endif

/* FreeRTOS's own support for the two C libraries would take the same hooks. */
#undef configUSE_PICOLIBC_TLS
#undef configUSE_NEWLIB_REENTRANT
#define configUSE_C_RUNTIME_TLS_SUPPORT 1
#define configTLS_BLOCK_TYPE struct crosskiln_freertos_task
#define configINIT_TLS_BLOCK(task, top) ((top) = (StackType_t *)crosskiln_freertos_created(&(task), top))
#define configSET_TLS_BLOCK(task) crosskiln_freertos_switched(&(task))
#define configDEINIT_TLS_BLOCK(task) crosskiln_freertos_deleted(&(task))

#if !defined(traceENTER_vTaskDelete)
#define traceENTER_vTaskDelete(handle) crosskiln_freertos_deleting(handle)
#elif !defined(CROSSKILN_TRACE_CALLS_DELETING)
#error "have traceENTER_vTaskDelete call crosskiln_freertos_deleting, and define CROSSKILN_TRACE_CALLS_DELETING"
#endif

/* The runtime's vector table reaches a handler with a CMSIS name through a jump, which this check takes for a fault. */
#if !defined(configCHECK_HANDLER_INSTALLATION)
#define configCHECK_HANDLER_INSTALLATION 0
#endif

#undef configUSE_MUTEXES
#define configUSE_MUTEXES 1
#undef configUSE_RECURSIVE_MUTEXES
#define configUSE_RECURSIVE_MUTEXES 1
#undef INCLUDE_xTaskGetSchedulerState
#define INCLUDE_xTaskGetSchedulerState 1
#undef INCLUDE_vTaskDelete
#define INCLUDE_vTaskDelete 1
#undef INCLUDE_uxTaskPriorityGet
#define INCLUDE_uxTaskPriorityGet 1

#endif
