/* On x86-64, `long double` has 80 bits here and 64 for the UCRT, whose `printf` and `scanf` would convert other bytes.
   So a format with such a conversion goes to mingw-w64's own functions. */
#include <string.h>

static int has_long_double(const char *format) {
    while (format && (format = strchr(format, '%'))) {
        format += 1 + strspn(format + 1, "0123456789\x24'+-#*. ");
        if (*format == 'L' && format[1] && strchr("aAeEfFgG", format[1]))
            return 1;
        format += *format == '%';
    }
    return 0;
}

#define __stdio_common_vfprintf(options, file, format, locale, arguments)                                              \
    (has_long_double(format) ? __mingw_vfprintf(file, format, arguments)                                               \
                             : __stdio_common_vfprintf(options, file, format, locale, arguments))
#define __stdio_common_vsprintf(options, text, size, format, locale, arguments)                                        \
    (!has_long_double(format) ? __stdio_common_vsprintf(options, text, size, format, locale, arguments)                \
     : size == (size_t)-1     ? __mingw_vsprintf(text, format, arguments)                                              \
                              : __mingw_vsnprintf(text, size, format, arguments))
#define __stdio_common_vfscanf(options, file, format, locale, arguments)                                               \
    (has_long_double(format) ? __mingw_vfscanf(file, format, arguments)                                                \
                             : __stdio_common_vfscanf(options, file, format, locale, arguments))
#define __stdio_common_vsscanf(options, text, size, format, locale, arguments)                                         \
    (has_long_double(format) ? __mingw_vsscanf(text, format, arguments)                                                \
                             : __stdio_common_vsscanf(options, text, size, format, locale, arguments))
