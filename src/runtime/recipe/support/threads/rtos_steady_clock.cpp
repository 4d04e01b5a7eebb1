// `steady_clock`. It stands apart from `system_clock`, so that each links without the other's source of time.

#include <chrono>
#include <crosskiln/rtos.h>

_LIBCPP_BEGIN_NAMESPACE_STD

chrono::steady_clock::time_point chrono::steady_clock::now() noexcept {
  return time_point(nanoseconds(crosskiln_rtos_clock()));
}

_LIBCPP_END_NAMESPACE_STD
