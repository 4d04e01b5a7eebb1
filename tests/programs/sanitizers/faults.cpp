// Does ordinary work with threads, streams and exceptions, and then commits the fault that its argument names.
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

volatile int shared;
char *volatile held;

__attribute__((noinline)) int planted_overflow() {
    held = new char[4];
    return held[4];
}

__attribute__((noinline)) int planted_leak() {
    for (int i = 0; i < 10; i++) held = static_cast<char *>(std::malloc(100));
    held = nullptr;
    return 0;
}

__attribute__((noinline)) int planted_race() {
    std::thread other([] { shared = 1; });
    shared = 2;
    other.join();
    return 0;
}

__attribute__((noinline)) int planted_uninitialised() {
    held = static_cast<char *>(std::malloc(4));
    return held[1] == 'x' ? std::puts("x") : 0;
}

__attribute__((noinline)) int planted_undefined() {
    shared = INT_MAX;
    return shared + 1 == 0;
}

int main(int count, char **arguments) {
    std::map<std::string, int> counts;
    std::mutex lock;
    std::vector<std::thread> threads;
    for (int i = 0; i < 3; i++) {
        threads.emplace_back([&, i] {
            std::ostringstream name;
            name << "a name that is too long to lie in the string " << i;
            try {
                throw std::runtime_error(name.str());
            } catch (const std::exception &error) {
                std::lock_guard<std::mutex> guard(lock);
                counts[error.what()]++;
            }
        });
    }
    for (auto &thread : threads) thread.join();
    std::printf("%zu names\n", counts.size());

    std::string fault = count > 1 ? arguments[1] : "";
    if (fault == "overflow") return planted_overflow();
    if (fault == "leak") return planted_leak();
    if (fault == "race") return planted_race();
    if (fault == "uninitialised") return planted_uninitialised();
    if (fault == "undefined") return planted_undefined();
    return 0;
}
