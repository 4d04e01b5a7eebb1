// A plugin that uses the parts of the C++ runtime that have state.

#include <iostream>
#include <stdexcept>
#include <system_error>

struct Refusal : std::runtime_error {
    using runtime_error::runtime_error;
};

extern "C" void work(const std::error_category *programs_category)
{
    std::cout << 255 << " from the plugin" << std::endl;
    if (programs_category == &std::generic_category())
        throw Refusal("no");
}
