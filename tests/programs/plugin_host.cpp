// Loads plugin.cpp. The stream's settings must last, and the plugin's exception must be caught by its type.

#include <dlfcn.h>
#include <iostream>
#include <stdexcept>
#include <system_error>

struct Refusal : std::runtime_error {
    using runtime_error::runtime_error;
};

int main()
{
    std::cout << std::hex;
    void *plugin = dlopen("./libplugin.so", RTLD_NOW);
    try {
        reinterpret_cast<void (*)(const std::error_category *)>(dlsym(plugin, "work"))(&std::generic_category());
    } catch (const Refusal &) {
        return std::uncaught_exceptions() == 0 ? 42 : 2;
    } catch (...) {
        return 3;
    }
    return 1;
}
