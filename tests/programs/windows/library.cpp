#include "library.h"

#include <ostream>

void refuse(const char *why) { throw Refusal(why); }

void throw_again() { throw; }

void call(void (*function)()) {
    try {
        function();
    } catch (int number) {
        throw number + 1;
    }
}

void print(std::ostream &to, double number) { to << number << std::endl; }

std::error_code missing() { return std::make_error_code(std::errc::no_such_file_or_directory); }
