/* OpenCL's `printf`, by the driver's `vprintf`. OpenCL C has no variadic definitions, so this is C.

   The driver knows neither vectors nor `hh`, and takes a string's address in constant memory for a generic one. So it
   gets another format, with a conversion for each element, and with integers of 64 bits. */
#define CONSTANT __attribute__((address_space(4)))

int vprintf(const char *format, void *arguments);

/* The driver takes 32 arguments. A longer format is printed in parts. */
enum { MOST_VALUES = 32, MOST_TEXT = 512, LONGEST_CONVERSION = 32 };

union Value {
    long long integer;
    double real;
    const char *pointer;
    int words[2];
};

struct Output {
    _Alignas(8) int words[2 * MOST_VALUES];
    char text[MOST_TEXT + 2 * LONGEST_CONVERSION];
    int length, value_count, word_count, has_failed;
};

static void flush(struct Output *out) {
    out->text[out->length] = 0;
    out->has_failed |= vprintf(out->text, out->words) < 0;
    out->length = out->value_count = out->word_count = 0;
}

static void put(struct Output *out, char letter) { out->text[out->length++] = letter; }

/* The driver expects each value aligned to its size. */
static void append(struct Output *out, union Value value, int words) {
    out->word_count += out->word_count % words;
    for (int word = 0; word < words; word++)
        out->words[out->word_count++] = value.words[word];
    out->value_count++;
}

static int is_among(char letter, const char *letters) {
    while (*letters && *letters != letter)
        letters++;
    return *letters;
}

static union Value value_at(const char *place, int size, char conversion) {
    if (is_among(conversion, "aAeEfFgG"))
        return (union Value){.real = size == 4 ? *(const float *)place : *(const double *)place};
    if (conversion == 's')
        return (union Value){.pointer = (const char *)*(CONSTANT const char *const *)place};
    unsigned long long bits = 0;
    for (int byte = 0; byte < size; byte++)
        bits |= (unsigned long long)(unsigned char)place[byte] << 8 * byte;
    int spare = 64 - 8 * size;
    return (union Value){.integer = is_among(conversion, "di") ? (long long)(bits << spare) >> spare : (long long)bits};
}

/* `format` is just after a `%`. Returns its rest, or null if the conversion is unknown. */
static const char *convert(struct Output *out, const char *format, const char **arguments) {
    const char *options = format;
    const int *starred = (const int *)*arguments;
    int stars = 0;
    while (is_among(*format, "-+ #.*0123456789"))
        stars += *format++ == '*';
    *arguments += stars * sizeof(int);
    int option_count = format - options, elements = 0, size = 0;
    if (*format == 'v')
        while (is_among(*++format, "0123456789") && elements < 16)
            elements = 10 * elements + *format - '0';
    for (; *format == 'h'; format++)
        size = size ? 1 : 2;
    for (; *format == 'l'; format++)
        size = size == 2 ? 4 : 8;
    char conversion = *format;
    int is_integer = is_among(conversion, "diouxX"), is_real = is_among(conversion, "aAeEfFgG");
    if (!(is_integer || is_real || is_among(conversion, "csp")) || option_count > LONGEST_CONVERSION || elements > 16 ||
        stars > 2)
        return 0;
    if (is_among(conversion, "sp"))
        size = sizeof(char *);
    else if (is_real && !elements)
        size = 8;
    else if (!size || conversion == 'c')
        size = 4;

    /* An argument is aligned to its size. A scalar has at least that of an `int`, and three elements that of four. */
    unsigned long room = elements ? size * (elements == 3 ? 4 : elements) : size < 4 ? 4 : size;
    const char *place = *arguments + (-(unsigned long)*arguments & (room - 1));
    *arguments = place + room;
    for (int element = 0; element == 0 || element < elements; element++) {
        if (out->value_count + stars >= MOST_VALUES || out->length >= MOST_TEXT)
            flush(out);
        if (element)
            put(out, ',');
        put(out, '%');
        for (int i = 0; i < option_count; i++)
            put(out, options[i]);
        if (is_integer)
            put(out, 'l'), put(out, 'l');
        put(out, conversion);
        for (int i = 0; i < stars; i++)
            append(out, (union Value){.words = {starred[i]}}, 1);
        append(out, value_at(place + element * size, size, conversion), is_integer || is_real ? 2 : size / 4);
    }
    return format + 1;
}

static int print(const char *format, const char *arguments) {
    struct Output out;
    out.length = out.value_count = out.word_count = out.has_failed = 0;
    while (format && *format) {
        if (out.length >= MOST_TEXT)
            flush(&out);
        if (*format != '%')
            put(&out, *format++);
        else if (format[1] == '%')
            put(&out, *format++), put(&out, *format++);
        else
            format = convert(&out, format + 1, &arguments);
    }
    flush(&out);
    return out.has_failed || !format ? -1 : 0;
}

#ifdef __NVPTX__
int printf(CONSTANT const char *format, ...) {
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    int result = print((const char *)format, arguments);
    __builtin_va_end(arguments);
    return result;
}
#endif
