/* On x86-64, `long double` has 80 bits here and 64 for the UCRT, whose `printf` and `scanf` would convert other bytes.
   All their forms end in a few common functions. The files of this folder define those, and call the UCRT's through
   the import table. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIST(...) __VA_ARGS__

typedef struct {
    const void *letters;
    size_t letter_size;
} Format;

#define FORMAT(letters) ((Format){letters, sizeof *letters})

typedef struct {
    size_t start, end;
    /* The place of the letter that says what is converted, such as `f`. */
    size_t kind_place;
    int kind, length, stars, is_numbered;
} Conversion;

static inline int letter(Format format, size_t place) {
    const unsigned char *narrow = format.letters;
    const wchar_t *wide = format.letters;
    return format.letter_size == 1 ? narrow[place] : wide[place];
}

static inline void set_letter(void *letters, size_t letter_size, size_t place, int value) {
    memcpy((char *)letters + place * letter_size, &value, letter_size);
}

static inline int is_among(int letter, const char *set) { return letter > 0 && letter < 128 && strchr(set, letter); }

/* Moves `conversion` on to the next one. After the last it returns 0, and `start` is the format's end. */
static inline int next_conversion(Format format, Conversion *conversion) {
    size_t place = conversion->end;
    while (letter(format, place) && letter(format, place) != '%')
        place++;
    *conversion = (Conversion){.start = place};
    if (!letter(format, place))
        return 0;
    for (int one; is_among(one = letter(format, ++place), "0123456789$'+-#*. hjltwzILT");) {
        conversion->stars += one == '*';
        conversion->is_numbered |= one == '$';
        conversion->length = is_among(one, "hjltwzILT") ? one : conversion->length;
    }
    conversion->kind_place = place;
    conversion->kind = letter(format, place);
    if (conversion->kind == '[') {
        place += 1 + (letter(format, place + 1) == '^');
        place += letter(format, place) == ']';
        while (letter(format, place) && letter(format, place) != ']')
            place++;
    }
    conversion->end = place + (letter(format, place) != 0);
    return 1;
}

static inline int is_long_double(const Conversion *conversion) {
    return LDBL_MANT_DIG != DBL_MANT_DIG && conversion->length == 'L' && is_among(conversion->kind, "aAeEfFgG");
}

static inline int has_long_double(Format format) {
    for (Conversion conversion = {0}; format.letters && next_conversion(format, &conversion);)
        if (is_long_double(&conversion))
            return 1;
    return 0;
}

/* That of the current locale if `locale` is null. */
static inline char decimal_point(_locale_t locale) {
    char zero[8] = "0.";
    _snprintf_l(zero, sizeof zero, "%.1f", locale, 0.0);
    return zero[1];
}

__attribute__((noreturn)) static inline void refuse(const char *circumstance) {
    fprintf(stderr, "error: a `long double` cannot be converted %s\nhint: use a `double`\n", circumstance);
    abort();
}
