/* mingw-w64 spells each `long double` into the format, and the UCRT does the rest. So each function keeps its own rules
   for streams, full buffers and wide strings. */
#include "format.h"

/* Each argument has 8 bytes in a `va_list`, which for a `long double` hold its address. */
typedef unsigned long long Slot;

typedef struct {
    void *format;
    size_t letter_size, length;
    Slot *arguments;
    size_t count;
} Call;

static int append(Call *call, Format text, size_t start, size_t end) {
    void *longer = realloc(call->format, (call->length + end - start + 1) * call->letter_size);
    if (!longer)
        return 0;
    call->format = longer;
    for (size_t place = start; place < end; place++)
        set_letter(longer, call->letter_size, call->length++, letter(text, place));
    set_letter(longer, call->letter_size, call->length, 0);
    return 1;
}

static int append_arguments(Call *call, const Slot *arguments, size_t count) {
    Slot *more = realloc(call->arguments, (call->count + count + 1) * sizeof(Slot));
    if (!more)
        return 0;
    call->arguments = more;
    memcpy(more + call->count, arguments, count * sizeof(Slot));
    call->count += count;
    return 1;
}

static int append_number(Call *call, Format format, const Conversion *conversion, _locale_t locale, Slot *arguments) {
    Call narrow = {.letter_size = 1};
    char *number = NULL;
    int length = -1;
    if (append(&narrow, format, conversion->start, conversion->end))
        length = __mingw_vasprintf(&number, narrow.format, (va_list)arguments);
    char *point = length >= 0 && locale ? strchr(number, decimal_point(NULL)) : NULL;
    if (point)
        *point = decimal_point(locale);
    int is_done = length >= 0 && append(call, FORMAT(number), 0, length);
    free(narrow.format);
    free(number);
    return is_done;
}

/* Fills `call` with a format and arguments that have no `long double`. Returns 0 if memory runs out. */
static int spell_out(Call *call, Format format, _locale_t locale, Slot *arguments) {
    Conversion conversion = {0};
    size_t copied = 0;
    while (next_conversion(format, &conversion)) {
        if (conversion.is_numbered)
            refuse("by a format with numbered arguments");
        size_t count = conversion.kind == '%' || !conversion.kind ? 0 : conversion.stars + 1;
        if (is_long_double(&conversion)) {
            if (!append(call, format, copied, conversion.start) ||
                !append_number(call, format, &conversion, locale, arguments))
                return 0;
            copied = conversion.end;
        } else if (!append_arguments(call, arguments, count)) {
            return 0;
        }
        arguments += count;
    }
    return append(call, format, copied, conversion.start);
}

/* `parameters` are those before the format, and `values` their names. */
#define PRINTER(name, Letter, parameters, values)                                                                      \
    extern __typeof__(name) *__imp_##name;                                                                             \
    int name(LIST parameters, const Letter *format, _locale_t locale, va_list arguments) {                             \
        if (!has_long_double(FORMAT(format)))                                                                          \
            return __imp_##name(LIST values, format, locale, arguments);                                               \
        Call call = {.letter_size = sizeof(Letter)};                                                                   \
        int result = -1;                                                                                               \
        if (spell_out(&call, FORMAT(format), locale, (Slot *)arguments))                                               \
            result = __imp_##name(LIST values, call.format, locale, (va_list)call.arguments);                          \
        free(call.format);                                                                                             \
        free(call.arguments);                                                                                          \
        return result;                                                                                                 \
    }
