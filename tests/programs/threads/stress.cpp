// Four pre-empted tasks that allocate, print, throw, share pointers and lock. Each draws its work from a seeded
// generator, so the totals are known.

#include <atomic>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#ifndef ROUNDS
#define ROUNDS 6000
#endif

#define CHECK(condition) ((condition) ? (void)0 : (std::fprintf(stderr, "line %d\n", __LINE__), std::_Exit(1)))

using namespace std::chrono_literals;

namespace {

constexpr int TASKS = 4;
enum Work { ALLOCATE, PRINT, THROW, SHARE, LOCK, ERRNO, KINDS };

struct Random {
    unsigned state;
    unsigned next() { return (state = state * 1664525 + 1013904223) >> 8; }
};

std::atomic<int> initialised, once_calls, locals_alive, locals_made, switches, last_task;
std::atomic<long long> wide_total;
std::mutex mutex;
long locked_total;
const auto shared = std::make_shared<int>(7);

// It takes long enough for each other task to arrive, and its first run throws.
struct Slow {
    int value;
    Slow() : value(0) {
        std::this_thread::sleep_for(5ms);
        if (initialised++ == 0)
            throw std::runtime_error("again");
        value = 9;
    }
};

int slow_value() {
    try {
        static Slow slow;
        return slow.value;
    } catch (const std::runtime_error &) {
        return slow_value();
    }
}

struct Local {
    std::string name = "a name that is too long to lie in the string itself";
    int rounds = 0;
    Local() { locals_alive++, locals_made++; }
    ~Local() { locals_alive--; }
};
thread_local Local local;
thread_local int with_initial_value = 5;

void throw_and_rethrow(int task, unsigned number) {
    const std::string text = std::to_string(task) + " " + std::to_string(number);
    try {
        try {
            throw std::runtime_error(text);
        } catch (...) {
            if (number % 4 == 0)
                std::this_thread::yield();
            throw;
        }
    } catch (const std::exception &error) {
        CHECK(text == error.what() && std::uncaught_exceptions() == 0);
    }
    CHECK(!std::current_exception());
}

long run_task(int task, unsigned seed) {
    static std::once_flag once;
    CHECK(slow_value() == 9 && with_initial_value++ == 5);
    std::call_once(once, [] { std::this_thread::sleep_for(2ms), once_calls++; });
    CHECK(once_calls == 1);
    Random random{seed + task};
    std::vector<unsigned char> blocks[8];
    long printed = 0;
    for (; local.rounds < ROUNDS; local.rounds++) {
        unsigned kind = random.next() % KINDS, number = random.next() % 1000;
        if (kind == ALLOCATE) {
            auto &block = blocks[number % 8];
            for (unsigned char byte : block)
                CHECK(byte == task);
            std::vector<unsigned char>(number, task).swap(block);
        } else if (kind == PRINT && number < 200) {
            printed += std::printf("task %d prints %.1f in one piece, task %d\n", task, number / 2.0, task) > 0;
        } else if (kind == THROW) {
            throw_and_rethrow(task, number);
        } else if (kind == SHARE) {
            // Nothing here yields, so each switch that is counted is a pre-emption.
            last_task = task;
            for (unsigned copy = 0; copy < number; copy++) {
                std::shared_ptr<int> own = shared;
                wide_total += *own * 0x100000001;
            }
            switches += last_task != task;
        } else if (kind == LOCK) {
            std::lock_guard guard(mutex);
            long before = locked_total;
            if (number % 16 == 0)
                std::this_thread::yield();
            locked_total = before + number;
        } else if (kind == ERRNO) {
            errno = task + 1;
            std::this_thread::yield();
            CHECK(errno == task + 1);
        }
    }
    return printed;
}

void check_waiting() {
    std::condition_variable changed;
    int turn = 0;
    auto take_turns = [&](int own) {
        std::unique_lock lock(mutex);
        for (int round = 0; round < 50; round++, turn++, changed.notify_one())
            changed.wait(lock, [&] { return turn % 2 == own; });
    };
    std::thread other(take_turns, 1);
    take_turns(0);
    other.join();

    std::unique_lock lock(mutex);
    auto start = std::chrono::steady_clock::now();
    CHECK(turn == 100 && !changed.wait_for(lock, 20ms, [] { return false; }));
    CHECK(std::chrono::steady_clock::now() - start >= 20ms);
    CHECK(!std::async(std::launch::async, [] { return mutex.try_lock(); }).get());
}

} // namespace

int stress(unsigned seed) {
    std::vector<std::future<long>> results;
    std::vector<std::thread> threads;
    for (int task = 0; task < TASKS; task++) {
        std::packaged_task<long(int, unsigned)> packaged(run_task);
        results.push_back(packaged.get_future());
        threads.emplace_back(std::move(packaged), task, seed);
    }
    long printed = 0, to_print = 0, to_lock = 0, copies = 0;
    for (int task = 0; task < TASKS; task++) {
        threads[task].join();
        printed += results[task].get();
        Random random{seed + task};
        for (int round = 0; round < ROUNDS; round++) {
            unsigned kind = random.next() % KINDS, number = random.next() % 1000;
            to_print += kind == PRINT && number < 200;
            to_lock += kind == LOCK ? number : 0;
            copies += kind == SHARE ? number : 0;
        }
    }
    CHECK(printed == to_print && locked_total == to_lock);
    CHECK(wide_total == copies * 7 * 0x100000001 && shared.use_count() == 1);
    CHECK(initialised == 2 && locals_made == TASKS && locals_alive == 0 && with_initial_value == 5);
    CHECK(switches > 0);
    check_waiting();
    std::printf("%ld lines\n", printed);
    return 42;
}

#if !defined(HAS_OWN_MAIN)
int main(int, char **arguments) { return stress(std::atoi(arguments[1])); }
#endif
