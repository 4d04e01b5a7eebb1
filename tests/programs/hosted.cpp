// Uses what only an operating system gives C++. Success is exit code 42.

#include <atomic>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <locale>
#include <sstream>
#include <thread>

#include <linux/limits.h>

thread_local std::string name = "main";

int main()
{
    std::atomic<long long> total{0};
    std::thread workers[4];
    for (auto &worker : workers)
        worker = std::thread([&] {
            name = "worker";
            for (int i = 0; i < 1000; i++)
                total += 1;
        });
    for (auto &worker : workers)
        worker.join();
    std::cout << "threads " << total << ' ' << name << '\n';

    try {
        std::async(std::launch::async, [] { throw std::runtime_error("across threads"); }).get();
    } catch (const std::exception &error) {
        std::cout << "caught " << error.what() << '\n';
    }

    std::promise<std::thread *> itself;
    std::promise<std::error_code> refusal;
    std::thread joiner([&] {
        try {
            itself.get_future().get()->join();
        } catch (const std::system_error &error) {
            refusal.set_value(error.code());
        }
    });
    itself.set_value(&joiner);
    if (refusal.get_future().get() != std::errc::resource_deadlock_would_occur)
        return 1;
    joiner.join();

    std::filesystem::create_directories("made/below");
    std::ofstream("made/below/file") << "12345";
    std::cout << "file " << std::filesystem::file_size("made/below/file");
    std::cout << ' ' << std::filesystem::remove_all("made") << '\n';

    std::wostringstream wide;
    wide.imbue(std::locale("C.UTF-8"));
    wide << L"π=" << 3.5;
    std::cout << "wide " << wide.str().size() << ' ' << PATH_MAX << '\n';
    return 42;
}
