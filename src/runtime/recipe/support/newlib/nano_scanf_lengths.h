
/* The length modifiers of C99, which the SCN macros use. For an integer, LONGDBL stands for `long long`. */
#ifndef NANO_SCANF_LENGTHS
#define NANO_SCANF_LENGTHS

/* Returns the rest of the format. `size_t` and `ptrdiff_t` are as wide as `long`. */
static inline u_char *read_length(u_char *format, int *flags)
{
    int is_doubled = format[0] && format[0] == format[1];
    switch (*format) {
    case 'h': *flags |= is_doubled ? CHAR : SHORT; return format + 1 + is_doubled;
    case 'l': *flags |= is_doubled ? LONGDBL : LONG; return format + 1 + is_doubled;
    case 'z':
    case 't': *flags |= LONG; return format + 1;
    case 'j':
    case 'L': *flags |= LONGDBL; return format + 1;
    default: return format;
    }
}

/* For `%c`, `%s` and `%[`, which store wide characters with `l`. Returns the place of the next. */
static inline char *store_character(char *place, int flags, int character)
{
    if (!(flags & LONG)) {
        *place = character;
        return place + 1;
    }
    *(wchar_t *)place = character;
    return place + sizeof(wchar_t);
}

/* `text` is a valid number. `strtoull` would link a 64-bit division. */
static inline unsigned long long parse_long_long(const char *text, int base)
{
    unsigned long long value = 0;
    for (const char *c = text; *c; c++)
        if (*c >= '0' && (*c | 0x20) != 'x')
            value = value * base + (*c <= '9' ? *c - '0' : (*c | 0x20) - 'a' + 10);
    return *text == '-' ? -value : value;
}
#endif
