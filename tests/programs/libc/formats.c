/* `printf`, `scanf` and <inttypes.h>. */

#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <wchar.h>

#include "check.h"

static char text[128];

#define PRINTS(expected, ...) \
    (check(snprintf(text, sizeof text, __VA_ARGS__) == (int)strlen(expected), "length", __LINE__), CHECK_TEXT(text, expected))

/* A conversion of the wrong size spoils the next argument, or the neighbour of its target. */
#define MACROS(suffix, name, minimum, maximum, low, high, hex) \
    do { \
        name##_t value[2] = {0, 7}; \
        u##name##_t natural[3] = {0, 0, 7}; \
        PRINTS(low " " high " " hex " 300", "%" PRId##suffix " %" PRIu##suffix " %" PRIX##suffix " %d", \
               (name##_t)(minimum), (u##name##_t)(maximum), (u##name##_t)(maximum), 300); \
        CHECK(sscanf(text, "%" SCNd##suffix " %" SCNu##suffix " %" SCNx##suffix, value, natural, natural + 1) == 3); \
        CHECK(value[0] == (minimum) && natural[0] == (maximum) && natural[1] == (maximum)); \
        CHECK(value[1] == 7 && natural[2] == 7); \
    } while (0)
#define MACROS_8(suffix, name) MACROS(suffix, name, INT8_MIN, UINT8_MAX, "-128", "255", "FF")
#define MACROS_16(suffix, name) MACROS(suffix, name, INT16_MIN, UINT16_MAX, "-32768", "65535", "FFFF")
#define MACROS_32(suffix, name) MACROS(suffix, name, INT32_MIN, UINT32_MAX, "-2147483648", "4294967295", "FFFFFFFF")
#define MACROS_64(suffix, name) \
    MACROS(suffix, name, INT64_MIN, UINT64_MAX, "-9223372036854775808", "18446744073709551615", "FFFFFFFFFFFFFFFF")

static void integers(void)
{
    MACROS_8(8, int8);
    MACROS_8(LEAST8, int_least8);
    MACROS_8(FAST8, int_fast8);
    MACROS_16(16, int16);
    MACROS_16(LEAST16, int_least16);
    MACROS_16(FAST16, int_fast16);
    MACROS_32(32, int32);
    MACROS_32(LEAST32, int_least32);
    MACROS_32(FAST32, int_fast32);
    MACROS_32(PTR, intptr);
    MACROS_64(64, int64);
    MACROS_64(LEAST64, int_least64);
    MACROS_64(FAST64, int_fast64);
    MACROS_64(MAX, intmax);
    PRINTS("44 -1 5 -6 -7 1777777777777777777777", "%hhu %hhd %zu %td %jd %llo", 300, 255, (size_t)5, (ptrdiff_t)-6,
           (intmax_t)-7, ~0ULL);
    PRINTS("0 010 0x1f 0 [] [  +5] [5   ] [-005] [ 005]", "%#o %#o %#x %#x [%.0d] [%+4d] [%-4d] [%04d] [%4.3d]", 0, 8, 31,
           0, 0, 5, 5, -5, 5);
    PRINTS("[ab  ] [  a] [x] % [  7]", "[%*s] [%3.1s] [%c] %% [%*d]", -4, "ab", "ab", 'x', 3, 7);
    PRINTS("[wide] [ wi] w 3", "[%ls] [%3.2ls] %lc %d", L"wide", L"wide", (wint_t)L'w', 3);
    signed char small[2] = {0, 7};
    long long large = -1;
    int plain = 0;
    PRINTS("abcd", "a%hhnb%llnc%nd", small, &large, &plain);
    CHECK(small[0] == 1 && small[1] == 7 && large == 2 && plain == 3);
    CHECK(snprintf(text, 3, "%d", 12345) == 5 && !strcmp(text, "12") && snprintf(NULL, 0, "%d", 123) == 3);
}

static void floats(void)
{
    PRINTS("1.500000 1.500000 1.5e+00 1.5 1E-10 100000 1e+06", "%f %F %.1e %g %G %g %g", 1.5, 1.5, 1.5, 1.5, 1e-10, 1e5, 1e6);
    PRINTS("0 2 2.67 0.1 -0.0 1.00000 3.", "%.0f %.0f %.2f %.1f %.1f %#g %#.0f", .5, 2.5, 2.675, .05, -0., 1., 3.);
    PRINTS("inf -INF nan [  inf]", "%f %F %g [%05f]", INFINITY, -INFINITY, NAN, INFINITY);
    PRINTS("0x1.8p+1 -0X1P-2 0x1.9ap-4 0x0p+0 9", "%a %A %.2a %a %d", 3., -.25, .1, 0., 9);
    PRINTS("0.10000000000000001 18446744073709551616 10.0 0.01 0.00 1e+02", "%.17g %.0f %.1f %.2f %.2f %.0e", .1, 0x1p64, 9.99,
           .0051, .0009, 99.);
    PRINTS("2.250000 9", "%Lf %d", 2.25L, 9);
    PRINTS("1.79769e+308 4.94066e-324 0.3333333333", "%g %g %.10f", 1.7976931348623157e308, 5e-324, 1. / 3);
}

static void scanning(void)
{
    int a, b, c, count;
    char word[8], rest[8];
    CHECK(sscanf("0x1f 017 -12", "%i %i %i%n", &a, &b, &c, &count) == 3 && a == 31 && b == 15 && c == -12 && count == 12);
    CHECK(sscanf("abc]12,z", "%7[]a-c]%*d,%c", word, rest) == 2 && !strcmp(word, "abc]") && *rest == 'z');
    CHECK(sscanf("12345", "%2d%d", &a, &b) == 2 && a == 12 && b == 345);
    CHECK(sscanf("", "%d", &a) == EOF && sscanf("x", "%d", &a) == 0 && sscanf("1", "%d %d", &a, &b) == 1);
    size_t size;
    long long large;
    CHECK(sscanf("9 -0x100000000", "%zu %lli", &size, &large) == 2 && size == 9 && large == -0x100000000);
    float single;
    double real;
    long double extended;
    CHECK(sscanf("1.5 -2e3 .25", "%f %lg %Lf", &single, &real, &extended) == 3);
    CHECK(single == 1.5f && real == -2000 && extended == .25L);
    CHECK(sscanf("inf 0x1.8p1", "%f %la", &single, &real) == 2 && single == INFINITY && real == 3);
    void *pointer;
    snprintf(text, sizeof text, "%p", (void *)text);
    CHECK(sscanf(text, "%p", &pointer) == 1 && pointer == text);
    wchar_t wide[8];
    CHECK(sscanf("ab cd", "%ls", wide) == 1 && !wcscmp(wide, L"ab"));
}

static void wide_strings(void)
{
    wchar_t wide[32] = {[8] = L'!'};
    CHECK(swprintf(wide, 4, L"%d", 12345678) < 0 && wide[8] == L'!');
    CHECK(swprintf(wide, 32, L"%s %ls %lld %.1f", "a", L"b", 1LL << 40, .5) == 21);
    CHECK(!wcscmp(wide, L"a b 1099511627776 0.5"));
    long long number;
    CHECK(swscanf(L"1099511627776 xy", L"%lld %ls", &number, wide) == 2 && number == 1LL << 40 && !wcscmp(wide, L"xy"));
}

int main(void)
{
    integers();
    floats();
    scanning();
    wide_strings();
    return OUTCOME;
}
