/* What clang's checks tell their handlers, and how a handler reports it. */

#include <stddef.h>
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))

struct place {
    const char *file;
    uint32_t line, column;
};

struct type {
    uint16_t kind;
    /* For an integer: the logarithm of its bits, and in the lowest bit whether it is signed. */
    uint16_t details;
    char name[];
};

/* The number itself if it fits, and otherwise its address. */
typedef uintptr_t value;

/*
 * Prints one line, unless that place has been reported before. In the format, `%s` takes a text, `%u` a `size_t`, `%p` an
 * address, `%t` a type, and `%v` a type and a value.
 */
HIDDEN void __crosskiln_ubsan_report(struct place *place, const char *format, ...);
#define report __crosskiln_ubsan_report

HIDDEN __attribute__((noreturn)) void __crosskiln_ubsan_stop(void);

HIDDEN int __crosskiln_ubsan_is_negative(const struct type *type, value number);
/* Without its sign. One that needs more than 64 bits gives the largest that fits. */
HIDDEN uint64_t __crosskiln_ubsan_magnitude(const struct type *type, value number);

/* What the program did with a pointer, such as "load of". */
HIDDEN const char *__crosskiln_ubsan_access(unsigned kind);

/* Takes the text of reports, in pieces. */
void __ubsan_write(const char *text, size_t length);

/* The program can have its own of each handler. */
#define HANDLER __attribute__((weak)) void
