/* The POSIX calls that test frameworks make. The folder `empty` must exist. */

#define _GNU_SOURCE
#include <sys/types.h>

#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static void paths(void)
{
    struct stat status;
    char name[] = "empty/fileXXXXXX", path[300];
    int fd = mkstemp(name);
    CHECK(fd > 2 && write(fd, "abc", 3) == 3 && close(fd) == 0);
    CHECK(stat(name, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 3);
    CHECK(stat("empty", &status) == 0 && S_ISDIR(status.st_mode));
    CHECK(access(name, R_OK | W_OK) == 0 && access("empty", F_OK) == 0);
    CHECK_ERRNO(access("missing", F_OK) == -1, ENOENT);

    CHECK_ERRNO(!getcwd(path, 1), ERANGE);
    CHECK(getcwd(path, 256) == path && access(strcat(strcat(path, "/"), name), F_OK) == 0);

    CHECK_ERRNO(rmdir(name) == -1, ENOTDIR);
    CHECK_ERRNO(rmdir("empty") == -1, ENOTEMPTY);
    CHECK(unlink(name) == 0 && rmdir("empty") == 0);
    CHECK_ERRNO(stat("empty", &status) == -1, ENOENT);
}

static void duplicates(void)
{
    char text[16] = "";
    int fd = open("captured", O_RDWR | O_CREAT | O_TRUNC, 0600), copy = dup(fd), out = dup(fileno(stdout));
    CHECK(fileno(stdin) == 0 && fileno(stdout) == 1 && fileno(stderr) == 2 && !isatty(1) && !isatty(out));
    CHECK(write(fd, "one ", 4) == 4 && close(fd) == 0 && lseek(copy, 0, SEEK_CUR) == 4);
    CHECK_ERRNO(dup(fd) == -1, EBADF);
    CHECK_ERRNO(dup2(copy, -1) == -1, EBADF);

    puts("before");
    fflush(stdout);
    CHECK(dup2(copy, 1) == 1);
    printf("two");
    fflush(stdout);
    CHECK(dup2(out, 1) == 1 && close(out) == 0);
    puts("after");
    CHECK(lseek(copy, 0, SEEK_SET) == 0 && read(copy, text, sizeof text) == 7 && close(copy) == 0);
    CHECK_TEXT(text, "one two");

    /* Neither descriptors nor the host's handles may leak. */
    for (int round = 0; round < 200; round++)
        CHECK((fd = open("captured", O_RDONLY)) > 2 && dup2(fd, 20) == 20 && close(fd) == 0);
}

static void sleeping(void)
{
    struct timeval start, end;
    gettimeofday(&start, NULL);
    CHECK(usleep(20000) == 0 && nanosleep(&(struct timespec){0, 30000000}, NULL) == 0 && sleep(0) == 0);
    gettimeofday(&end, NULL);
    CHECK((end.tv_sec - start.tv_sec) * 1000000 + end.tv_usec - start.tv_usec >= 50000);
    CHECK_ERRNO(nanosleep(&(struct timespec){0, 1000000000}, NULL) == -1, EINVAL);
}

static void patterns(void)
{
    regex_t pattern;
    regmatch_t parts[2];
    CHECK(regcomp(&pattern, "a([b-d]+)$", REG_EXTENDED) == 0);
    CHECK(regexec(&pattern, "xabdc", 2, parts, 0) == 0 && parts[1].rm_so == 2 && parts[1].rm_eo == 5);
    CHECK(regexec(&pattern, "abe", 0, NULL, 0) == REG_NOMATCH);
    regfree(&pattern);
}

int main(void)
{
    paths();
    duplicates();
    sleeping();
    patterns();
#if !defined(__linux__)
    CHECK_ERRNO(mkdir("new", 0700) == -1, ENOSYS);
    CHECK_ERRNO(chdir("..") == -1, ENOSYS);
    CHECK_ERRNO(sigaction(SIGINT, &(struct sigaction){.sa_flags = SA_ONSTACK}, NULL) == -1, ENOSYS);
    CHECK_ERRNO(sigaltstack(NULL, NULL) == -1, ENOSYS);
#endif
    return OUTCOME;
}
