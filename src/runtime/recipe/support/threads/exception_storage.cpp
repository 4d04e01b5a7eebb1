// Each task's exceptions in flight.

#include <crosskiln/rtos.h>

#include "cxa_exception.h"

namespace __cxxabiv1 {

static_assert(sizeof(__cxa_eh_globals) <= sizeof(crosskiln_task::__exceptions));

extern "C" {
__cxa_eh_globals* __cxa_get_globals() { return reinterpret_cast<__cxa_eh_globals*>(crosskiln_rtos_task()->__exceptions); }
__attribute__((alias("__cxa_get_globals"))) __cxa_eh_globals* __cxa_get_globals_fast();
}

} // namespace __cxxabiv1
