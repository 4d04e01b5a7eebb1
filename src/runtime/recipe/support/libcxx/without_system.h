// What <filesystem> calls, and neither the bare-metal C libraries nor semihosting have.

#pragma once

#include <errno.h>
#include <limits.h>
#include <unistd.h>

struct DIR;

struct dirent {
  char d_name[1];
};

namespace __without_system {

struct statvfs {
  unsigned long f_frsize, f_blocks, f_bfree, f_bavail;
};

#define UNSUPPORTED(result, name, failure) \
  template <class... Arguments> \
  static result name(Arguments...) { \
    errno = ENOSYS; \
    return failure; \
  }

UNSUPPORTED(int, chmod, -1)
UNSUPPORTED(int, closedir, -1)
UNSUPPORTED(int, fchmod, -1)
UNSUPPORTED(int, fchmodat, -1)
UNSUPPORTED(int, ftruncate, -1)
UNSUPPORTED(int, link, -1)
UNSUPPORTED(int, lstat, -1)
UNSUPPORTED(DIR*, opendir, nullptr)
UNSUPPORTED(dirent*, readdir, nullptr)
UNSUPPORTED(ssize_t, readlink, -1)
UNSUPPORTED(char*, realpath, nullptr)
UNSUPPORTED(int, symlink, -1)
UNSUPPORTED(int, truncate, -1)
UNSUPPORTED(int, utimensat, -1)
UNSUPPORTED(int, utimes, -1)

#undef UNSUPPORTED

// A template cannot share its name with a class.
static inline int statvfs(const char*, struct statvfs*) {
  errno = ENOSYS;
  return -1;
}

static inline long pathconf(const char*, int) { return PATH_MAX; }

} // namespace __without_system
