// The task's state, for a program that does not supply it. The link check knows the variable by name.

#include <crosskiln/rtos.h>

extern "C" {

#if defined(__PICOLIBC__) && defined(__THREAD_LOCAL_STORAGE)

// An RTOS that gives each task picolibc's thread-locals thus gives it this too.
__attribute__((tls_model("local-exec"))) thread_local crosskiln_task __crosskiln_default_task;

#else

// Firmware for newlib seldom has a thread pointer.
crosskiln_task __crosskiln_default_task;

#endif

crosskiln_task* crosskiln_rtos_task() { return &__crosskiln_default_task; }
}
