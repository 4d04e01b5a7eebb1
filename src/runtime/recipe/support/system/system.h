/* For the system calls of a program that has no system. */

#include <errno.h>
#include <stddef.h>

/* lld may take a member before it has read the program's own definition. */
#define WEAK __attribute__((weak))

#if defined(FOR_PICOLIBC)
#define SET_ERRNO(error) __set_errno_if_usable(error)
#else
#define SET_ERRNO(error) (errno = (error))
#endif

/* No result is wider than a register. */
#define UNSUPPORTED(name) \
    WEAK long name(void) \
    { \
        SET_ERRNO(ENOSYS); \
        return -1; \
    }
