/*
 * The runtime's locks and threads on FreeRTOS. Include this in one C file of the program, and
 * <crosskiln/freertos_config.h> at the end of FreeRTOSConfig.h. Without the latter, this has only the locks.
 */
#ifndef CROSSKILN_FREERTOS_H
#define CROSSKILN_FREERTOS_H

#include <crosskiln/rtos.h>
#include <errno.h>
#include <stdlib.h>

#include "FreeRTOS.h"
#include "semphr.h"
#include "task.h"

#if defined(__PICOLIBC__) ? defined(__SINGLE_THREAD) : !defined(_RETARGETABLE_LOCKING)
#error "this C library is built without locks; leave out `locks = false` and `threads = false`"
#elif defined(configNUMBER_OF_CORES) && configNUMBER_OF_CORES > 1
#error "the runtime keeps one running task, so FreeRTOS must have one core"
#elif portUSING_MPU_WRAPPERS
#error "the runtime's state is privileged data, so FreeRTOS's MPU ports cannot use it"
#elif defined(CROSSKILN_FREERTOS_CONFIG_H) && tskKERNEL_VERSION_MAJOR < 11
#error "<crosskiln/freertos_config.h> needs FreeRTOS 11; without it, older versions get the C library's locks"
#elif !configUSE_RECURSIVE_MUTEXES || !INCLUDE_xTaskGetSchedulerState
#error "include <crosskiln/freertos_config.h> in FreeRTOSConfig.h, or set configUSE_RECURSIVE_MUTEXES and INCLUDE_xTaskGetSchedulerState"
#elif !defined(CROSSKILN_FREERTOS_CONFIG_H) && !(defined(__PICOLIBC__) ? configUSE_PICOLIBC_TLS : configUSE_NEWLIB_REENTRANT)
#error "include <crosskiln/freertos_config.h> in FreeRTOSConfig.h, or set configUSE_PICOLIBC_TLS or configUSE_NEWLIB_REENTRANT"
#else

#include <crosskiln/freertos/locks.h>
#if defined(CROSSKILN_FREERTOS_CONFIG_H)
#include <crosskiln/freertos/tasks.h>
#endif

#endif
#endif
