#include <limits.h>
#include <stdio.h>
#include <wchar.h>

/* Revisions differ in which of these `swprintf` uses. */
__attribute__((weak)) int __file_str_put(char c, FILE *stream), __file_wstr_put(char c, FILE *stream);
static int (*const volatile puts_to_string[])(char, FILE *) = {__file_str_put, __file_wstr_put};

/* A file holds multibyte characters. Only a string holds `wchar_t` as it is. */
static int is_file(FILE *stream)
{
    return stream->put != puts_to_string[0] && stream->put != puts_to_string[1];
}

static wint_t put_multibyte(wchar_t wide, FILE *stream)
{
    char bytes[MB_LEN_MAX];
    int count = (int)wcrtomb(bytes, wide, &(mbstate_t){0});
    int written = 0;
    while (written < count && stream->put(bytes[written], stream) >= 0)
        written++;
    if (written == count)
        return (wint_t)wide;
    stream->flags |= __SERR;
    return WEOF;
}

