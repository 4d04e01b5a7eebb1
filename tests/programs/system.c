/* The C half of `system.d`. */
#define _FILE_OFFSET_BITS 64
#include <pthread.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <wchar.h>

long long fact_of_c(int which) {
    long long facts[] = {sizeof(time_t),           sizeof(struct stat), sizeof(struct statvfs), sizeof(struct rusage),
                         sizeof(pthread_rwlock_t), sizeof(mbstate_t),   IN_ACCESS,              WEOF};
    return facts[which];
}

long long seconds_and_nanoseconds(const struct timespec *time) { return time->tv_sec + time->tv_nsec; }

long long size_and_time(const struct stat *status) { return status->st_size + status->st_mtime; }
