#define __crosskiln_call __crosskiln_profile_call
#define __crosskiln_stream __crosskiln_profile_stream
#include "call.c"

HIDDEN int __crosskiln_profile_fail(const char *path, const char *cause)
{
    const char *parts[] = {"error: cannot write the profile `", path, "`\n  ", cause, "\n"};
    for (int place = 0; place < 5; place++)
        HOST(HOST_WRITE, __crosskiln_stream(2), (uintptr_t)parts[place], strlen(parts[place]));
    return -1;
}
