/* The common functions of `scanf`. A format with a `long double` goes to mingw-w64's own functions whole. */
#include "format.h"

#include <wchar.h>

static int reads_text(const Conversion *conversion) { return is_among(conversion->kind, "cCsS[") && !conversion->stars; }

/* A copy of the format that means to mingw-w64 what it means to the UCRT. Null if memory runs out. */
static void *for_mingw(unsigned __int64 options, Format format, _locale_t locale) {
    if (locale && decimal_point(locale) != decimal_point(NULL))
        refuse("by `scanf` with another decimal point than the current locale's");
    Conversion conversion = {0};
    size_t conversions = 0;
    for (; next_conversion(format, &conversion); conversions++)
        if (options & _CRT_INTERNAL_SCANF_SECURECRT && reads_text(&conversion))
            refuse("by a `scanf_s` that also reads a string or a character");
    size_t end = conversion.start, size = format.letter_size, from = 0, to = 0;
    void *copy = calloc(end + conversions + 1, size);
    /* For the UCRT's wide functions, `%s` is a wide string and `%S` a narrow one. */
    int is_swapped = size > 1 && options & _CRT_INTERNAL_SCANF_LEGACY_WIDE_SPECIFIERS;
    for (conversion = (Conversion){0}; copy && next_conversion(format, &conversion);) {
        if (!reads_text(&conversion))
            continue;
        int is_capital = is_among(conversion.kind, "CS");
        int is_wide = conversion.length ? is_among(conversion.length, "lw") || (conversion.length == 'T' && size > 1)
                                        : is_capital != is_swapped;
        for (; from < conversion.kind_place - (conversion.length != 0); from++)
            set_letter(copy, size, to++, letter(format, from));
        if (is_wide)
            set_letter(copy, size, to++, 'l');
        set_letter(copy, size, to++, is_capital ? conversion.kind - 'A' + 'a' : conversion.kind);
        from = conversion.kind_place + 1;
    }
    for (; copy && from < end; from++)
        set_letter(copy, size, to++, letter(format, from));
    return copy;
}

/* A copy of at most `limit` letters. Null if memory runs out. */
static void *cut_short(Format text, size_t limit) {
    size_t length = 0;
    while (length < limit && letter(text, length))
        length++;
    void *copy = calloc(length + 1, text.letter_size);
    return copy ? memcpy(copy, text.letters, length * text.letter_size) : NULL;
}

#define FROM_STREAM(name, Letter, of_mingw)                                                                            \
    extern __typeof__(name) *__imp_##name;                                                                             \
    int name(unsigned __int64 options, FILE *file, const Letter *format, _locale_t locale, va_list arguments) {        \
        if (!has_long_double(FORMAT(format)))                                                                          \
            return __imp_##name(options, file, format, locale, arguments);                                             \
        Letter *translated = for_mingw(options, FORMAT(format), locale);                                               \
        int result = translated ? of_mingw(file, translated, arguments) : EOF;                                         \
        free(translated);                                                                                              \
        return result;                                                                                                 \
    }

#define FROM_STRING(name, Letter, of_mingw)                                                                            \
    extern __typeof__(name) *__imp_##name;                                                                             \
    int name(unsigned __int64 options, const Letter *text, size_t limit, const Letter *format, _locale_t locale,       \
             va_list arguments) {                                                                                      \
        if (!has_long_double(FORMAT(format)))                                                                          \
            return __imp_##name(options, text, limit, format, locale, arguments);                                      \
        Letter *translated = for_mingw(options, FORMAT(format), locale);                                               \
        Letter *shorter = limit == (size_t)-1 ? NULL : cut_short(FORMAT(text), limit);                                 \
        const Letter *input = limit == (size_t)-1 ? text : shorter;                                                    \
        int result = translated && input ? of_mingw(input, translated, arguments) : EOF;                               \
        free(translated);                                                                                              \
        free(shorter);                                                                                                 \
        return result;                                                                                                 \
    }

FROM_STREAM(__stdio_common_vfscanf, char, __mingw_vfscanf)
FROM_STREAM(__stdio_common_vfwscanf, wchar_t, __mingw_vfwscanf)
FROM_STRING(__stdio_common_vsscanf, char, __mingw_vsscanf)
FROM_STRING(__stdio_common_vswscanf, wchar_t, __mingw_vswscanf)
