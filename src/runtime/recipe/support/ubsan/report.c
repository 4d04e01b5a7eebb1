/* Formats reports without `printf`, which may lack 64-bit numbers and needs much stack. */

#include <stdarg.h>
#include <string.h>

#include "report.h"

enum { INTEGER = 0, BIT_PRECISE_INTEGER = 2 };

struct line {
    char text[96];
    size_t length;
};

static void add(struct line *line, char letter)
{
    line->text[line->length++] = letter;
    if (letter == '\n' || line->length == sizeof line->text) {
        __ubsan_write(line->text, line->length);
        line->length = 0;
    }
}

static void add_text(struct line *line, const char *text)
{
    while (*text)
        add(line, *text++);
}

static void add_number(struct line *line, uint64_t number, unsigned base)
{
    char digits[20], *next = digits;
    do
        *next++ = "0123456789abcdef"[number % base];
    while (number /= base);
    while (next > digits)
        add(line, *--next);
}

static int is_integer(const struct type *type)
{
    return type->kind == INTEGER || type->kind == BIT_PRECISE_INTEGER;
}

static unsigned bit_of(const struct type *type, value number, unsigned place)
{
    size_t size = (1u << (type->details >> 1)) / 8;
    if (size <= sizeof number)
        return number >> place & 1;
    size_t byte = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? size - 1 - place / 8 : place / 8;
    return ((const uint8_t *)number)[byte] >> place % 8 & 1;
}

static unsigned width_of(const struct type *type)
{
    uint32_t bits = 1u << (type->details >> 1);
    /* A signed `_BitInt` has its exact width after its name. */
    if (type->kind == BIT_PRECISE_INTEGER && (type->details & 1))
        memcpy(&bits, type->name + strlen(type->name) + 1, sizeof bits);
    return bits;
}

int __crosskiln_ubsan_is_negative(const struct type *type, value number)
{
    return is_integer(type) && (type->details & 1) && bit_of(type, number, width_of(type) - 1);
}

uint64_t __crosskiln_ubsan_magnitude(const struct type *type, value number)
{
    unsigned sign = __crosskiln_ubsan_is_negative(type, number);
    uint64_t magnitude = 0;
    for (unsigned place = width_of(type); place--;) {
        if (magnitude >> 63)
            return UINT64_MAX;
        magnitude = magnitude << 1 | (bit_of(type, number, place) ^ sign);
    }
    return magnitude == UINT64_MAX ? magnitude : magnitude + sign;
}

static void add_value(struct line *line, const struct type *type, value number)
{
    if (!is_integer(type))
        return add_text(line, "a value");
    uint64_t magnitude = __crosskiln_ubsan_magnitude(type, number);
    if (magnitude == UINT64_MAX && width_of(type) > 64)
        return add_text(line, "a value beyond 64 bits");
    if (__crosskiln_ubsan_is_negative(type, number))
        add(line, '-');
    add_number(line, magnitude, 10);
}

static void add_place(struct line *line, struct place place)
{
    add_text(line, place.file ? place.file : "<unknown>");
    for (int is_column = 0; is_column < 2 && place.file; is_column++) {
        add(line, ':');
        add_number(line, is_column ? place.column : place.line, 10);
    }
}

void __crosskiln_ubsan_report(struct place *place, const char *format, ...)
{
    struct place unmarked = *place;
    if (unmarked.column == UINT32_MAX)
        return;
    place->column = UINT32_MAX;

    struct line line;
    line.length = 0;
    add_place(&line, unmarked);
    add_text(&line, ": runtime error: ");
    va_list rest;
    va_start(rest, format);
    for (; *format; format++) {
        switch (*format == '%' ? *++format : 0) {
        case 's':
            add_text(&line, va_arg(rest, const char *));
            break;
        case 'u':
            add_number(&line, va_arg(rest, size_t), 10);
            break;
        case 'p':
            add_text(&line, "0x");
            add_number(&line, va_arg(rest, value), 16);
            break;
        case 't':
            add_text(&line, va_arg(rest, const struct type *)->name);
            break;
        case 'v': {
            const struct type *type = va_arg(rest, const struct type *);
            add_value(&line, type, va_arg(rest, value));
            break;
        }
        default:
            add(&line, *format);
        }
    }
    va_end(rest);
    add(&line, '\n');
}

const char *__crosskiln_ubsan_access(unsigned kind)
{
    /* In the order of clang's numbers. */
    const char *name = "load of\0store to\0reference to\0member access within\0member call on\0construction at\0"
                       "downcast of\0downcast of\0upcast of\0upcast of\0`_Nonnull` assignment of\0";
    for (; kind && *name; kind--)
        name += strlen(name) + 1;
    return *name ? name : "use of";
}

/* Firmware that never ends has none. */
__attribute__((weak)) void _exit(int code);

void __crosskiln_ubsan_stop(void)
{
    static void (*const volatile end)(int) = _exit;
    if (end)
        end(1);
    __builtin_trap();
}
