// `steady_clock`. It stands apart from `system_clock`, so that each links without the other's source of time.

#include <chrono>
#include <crosskiln/rtos.h>

namespace std {
inline namespace _LIBCPP_ABI_NAMESPACE {

chrono::steady_clock::time_point chrono::steady_clock::now() noexcept {
  return time_point(nanoseconds(crosskiln_rtos_clock()));
}

} // namespace _LIBCPP_ABI_NAMESPACE
} // namespace std
