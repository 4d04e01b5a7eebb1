// Firmware with only `nosys.specs` links the calls for files, and each fails. Its own `usleep` is in an archive.

#include <filesystem>
#include <fstream>

#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

int main()
{
    char path[16];
    std::error_code error;
    timespec time = {};
    CHECK_ERRNO(!std::ofstream("a"), ENOSYS);
    CHECK(!std::filesystem::exists("a", error) && error == std::errc::function_not_supported);
    CHECK_ERRNO(!getcwd(path, sizeof path), ENOSYS);
    CHECK_ERRNO(mkdir("a", 0) + rmdir("a") + chdir("a") + access("a", F_OK) + rename("a", "b") == -5, ENOSYS);
    CHECK_ERRNO(dup(1) + dup2(1, 2) + sigaction(SIGINT, nullptr, nullptr) + nanosleep(&time, nullptr) == -4, ENOSYS);
    CHECK_ERRNO(sleep(3) == 3, ENOSYS);
    CHECK(usleep(7) == 7);
    _exit(OUTCOME);
}
