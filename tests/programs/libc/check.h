/* Each program here prints the checks that fail, and exits with 42 if none does. The host's glibc passes them too. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

static int failures;

static inline void check(int holds, const char *what, int line)
{
    if (!holds)
        failures++, printf("line %d: %s\n", line, what);
}

static inline void check_text(const char *actual, const char *expected, int line)
{
    if (strcmp(actual, expected))
        failures++, printf("line %d: `%s`, not `%s`\n", line, actual, expected);
}

#define CHECK(...) check(!!(__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define CHECK_TEXT(actual, expected) check_text(actual, expected, __LINE__)
#define CHECK_ERRNO(condition, error) (errno = 0, check((condition) && errno == (error), #condition " with " #error, __LINE__))
#define OUTCOME (failures ? 1 : 42)
