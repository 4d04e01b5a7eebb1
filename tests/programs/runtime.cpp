// Uses each part of a C++ runtime. Success is exit code 42, since 0 can happen by accident.

#include <unistd.h> // Before any of libc++'s headers, which must not matter.

#include <algorithm>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

struct Greeter {
    std::string text = "constructed before main";
    ~Greeter() { std::cout << "destroyed after main" << std::endl; }
} greeter;

struct Guard {
    ~Guard() { std::cout << "unwound\n"; }
};

int main()
{
    std::cout << greeter.text << '\n';

    auto numbers = std::make_shared<std::vector<int>>(std::vector<int>{3, 1, 2});
    std::sort(numbers->begin(), numbers->end());
    std::map<std::string, double> halves;
    for (int number : *numbers)
        halves[std::to_string(number)] = number / 2.0;
    std::ostringstream line;
    for (auto &half : halves)
        line << half.first << '=' << half.second << ';';
    std::cout << line.str() << '\n';

#ifdef __cpp_exceptions
    try {
        Guard guard;
        (void)numbers->at(3);
    } catch (const std::out_of_range &) {
        std::cout << "caught\n";
    }
#endif
    return 42;
}
