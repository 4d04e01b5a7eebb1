#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "hardware/sync.h"
#include "pico/stdlib.h"

int main() {
    stdio_init_all();
    std::vector<std::string> lines;
    for (;; sleep_ms(1000)) {
        lines.push_back(std::to_string(time_us_32()));
        __dmb();
        __sev();
        try {
            std::puts(lines.at(3).c_str());
        } catch (const std::out_of_range &error) {
            std::puts(error.what());
        }
    }
}
