#include <stdio.h>
#include <wchar.h>

/* A file holds multibyte characters. Only the streams behind `swscanf` hold `wchar_t` as it is. */
static wint_t get_multibyte(FILE *stream)
{
    enum { INVALID = -1, INCOMPLETE = -2 };
    mbstate_t state = {0};
    wchar_t wide;
    int outcome;
    do {
        int got = stream->get(stream);
        char byte = (char)got;
        outcome = got < 0 ? INVALID : (int)mbrtowc(&wide, &byte, 1, &state);
        if (outcome == INVALID) {
            stream->flags |= got == _FDEV_EOF ? __SEOF : __SERR;
            return WEOF;
        }
    } while (outcome == INCOMPLETE);
    return (wint_t)wide;
}

