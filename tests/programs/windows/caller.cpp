// The program and library.dll each have their own libc++, and must behave as if they had one.
#include "library.h"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <sstream>
#include <vector>

#define CHECK(claim) ((claim) ? (void)0 : (std::printf("line %d: %s\n", __LINE__, #claim), std::exit(1)))

static std::string refusal() {
    try {
        try {
            refuse("no");
        } catch (const std::exception &) {
            CHECK(std::uncaught_exceptions() == 0);
            throw_again();
        }
    } catch (const Refusal &refusal) {
        return refusal.what();
    }
    return "";
}

int main() {
    std::vector<std::future<std::string>> threads;
    for (int i = 0; i < 4; i++) threads.push_back(std::async(std::launch::async, refusal));
    for (auto &thread : threads) CHECK(thread.get() == "no");
    try {
        call([] { throw 1; });
    } catch (int number) {
        CHECK(number == 2);
    }
    CHECK(std::uncaught_exceptions() == 0 && !std::current_exception());
    CHECK(missing() == std::errc::no_such_file_or_directory);

    std::ostringstream text;
    print(text, 0.5);
    text << 1.25L;
    CHECK(text.str() == "0.5\n1.25");
    std::ofstream("written.txt") << "four";
    CHECK(std::filesystem::file_size("written.txt") == 4 && std::filesystem::remove("written.txt"));
    std::cout << refusal() << "\n";
    return 42;
}
