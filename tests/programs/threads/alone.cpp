// With no RTOS, all that one thread can do works, and starting another fails.

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>

using namespace std::chrono_literals;

struct Noisy {
    const char *name;
    ~Noisy() { std::printf("%s is destroyed\n", name); }
};

template <class Action> static void report(Action action) {
    try {
        action();
    } catch (const std::system_error &error) {
        std::puts(error.code() == std::errc::resource_deadlock_would_occur ? "deadlock"
                  : error.code() == std::errc::function_not_supported      ? "no threads"
                                                                           : error.what());
    }
}

int main() {
    thread_local Noisy local{"the thread's"};
    static Noisy later{"the static"};
    std::mutex mutex;
    std::condition_variable never;
    std::unique_lock lock(mutex);
    auto start = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(20ms);
    bool has_waited = !never.wait_for(lock, 20ms, [] { return false; }) && std::chrono::steady_clock::now() - start >= 40ms;
    report([&] { mutex.lock(); });
    report([] { std::thread([] {}).join(); });
    return has_waited && !mutex.try_lock() ? std::async([] { return 42; }).get() : 1;
}
