
#include <errno.h>

#if defined(__THREAD_LOCAL_STORAGE)
__attribute__((weak)) void __store_errno(int error);
#endif

void __set_errno_if_usable(int error)
{
#if defined(__THREAD_LOCAL_STORAGE)
    if (IS_LINKED(__store_errno))
        __store_errno(error);
#else
    errno = error;
#endif
}
