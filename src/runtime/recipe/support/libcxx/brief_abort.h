
/* libc++'s last words have only `%s` and `%i`. `vfprintf` would cost each program that has a `string` up to 25 KiB. */
#if defined(__PICOLIBC__) || defined(_NEWLIB_VERSION)
#include <cstring>
#include <unistd.h>

static void say(const char *text, size_t length)
{
#if defined(__PICOLIBC__)
    while (length--)
        std::fputc(*text++, stderr);
#else
    if (length)
        write(2, text, length);
#endif
}

static void say_number(int number)
{
    char digits[3 * sizeof number], *first = digits + sizeof digits;
    unsigned rest = number < 0 ? 0u - number : number;
    do
        *--first = '0' + rest % 10;
    while (rest /= 10);
    if (number < 0)
        *--first = '-';
    say(first, digits + sizeof digits - first);
}

static void say_last_words(const char *format, va_list arguments)
{
    for (; *format; format++) {
        if (format[0] == '%' && format[1] == 's') {
            const char *text = va_arg(arguments, const char *);
            say(text, std::strlen(text));
            format++;
        } else if (format[0] == '%' && (format[1] == 'i' || format[1] == 'd')) {
            say_number(va_arg(arguments, int));
            format++;
        } else {
            say(format, 1);
        }
    }
}
#else
#define say_last_words(format, arguments) std::vfprintf(stderr, format, arguments)
#endif
