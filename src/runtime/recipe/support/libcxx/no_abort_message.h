
/* On bare metal the message is not printed, so its text would only take room. */
#if defined(NDEBUG) && defined(LIBCXXABI_BAREMETAL) && !defined(DEFINES_ABORT_MESSAGE)
#include <stdlib.h>
#define abort_message(...) abort()
#define __abort_message(...) abort()
#endif
