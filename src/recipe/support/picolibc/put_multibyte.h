#include <limits.h>
#include <stdio.h>
#include <wchar.h>

/* A file holds multibyte characters. Only the streams behind `swprintf` hold `wchar_t` as it is. */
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

