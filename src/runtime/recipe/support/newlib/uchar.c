
/* <uchar.h>, by way of `wchar_t`. Under `-fshort-wchar` that is UTF-16 already, and cannot hold all of UTF-32. */
#include <uchar.h>

/* A count in `mbstate_t` that newlib never uses. The state then holds half of a surrogate pair. */
#define HOLDS_SURROGATE (-16)

size_t mbrtoc32(char32_t *unit, const char *text, size_t size, mbstate_t *state)
{
    static mbstate_t own_state;
    wchar_t wide;
    size_t outcome = mbrtowc(&wide, text, size, state ? state : &own_state);
    if (outcome >= (size_t)-2)
        return outcome;
    if (wide >= 0xd800 && wide < 0xe000) {
        errno = EILSEQ;
        return -1;
    }
    if (unit && text)
        *unit = wide;
    return outcome;
}

size_t c32rtomb(char *text, char32_t unit, mbstate_t *state)
{
    static mbstate_t own_state;
    if (text && (unit > WCHAR_MAX || (unit >= 0xd800 && unit < 0xe000))) {
        errno = EILSEQ;
        return -1;
    }
    return wcrtomb(text, unit, state ? state : &own_state);
}

size_t mbrtoc16(char16_t *unit, const char *text, size_t size, mbstate_t *state)
{
    static mbstate_t own_state;
    state = state ? state : &own_state;
    char32_t whole = state->__value.__wch;
    size_t outcome = -3;
    if (state->__count == HOLDS_SURROGATE) {
        state->__count = 0;
    } else if ((outcome = mbrtoc32(&whole, text, size, state)) >= (size_t)-2) {
        return outcome;
    } else if (text && whole > 0xffff) {
        *state = (mbstate_t){HOLDS_SURROGATE, {0xdc00 | (whole & 0x3ff)}};
        whole = 0xd800 | (whole - 0x10000) >> 10;
    }
    if (unit && text)
        *unit = whole;
    return outcome;
}

size_t c16rtomb(char *text, char16_t unit, mbstate_t *state)
{
    static mbstate_t own_state;
    state = state ? state : &own_state;
    char32_t whole = unit;
    if (state->__count == HOLDS_SURROGATE) {
        state->__count = 0;
        /* Without its second half, the first is an error. */
        char32_t first = state->__value.__wch;
        whole = (unit & 0xfc00) == 0xdc00 ? 0x10000 + ((first & 0x3ff) << 10 | (unit & 0x3ff)) : first;
    } else if (text && (unit & 0xfc00) == 0xd800) {
        *state = (mbstate_t){HOLDS_SURROGATE, {unit}};
        return 0;
    }
    return c32rtomb(text, whole, state);
}
