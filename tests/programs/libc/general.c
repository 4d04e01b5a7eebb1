/* The headers other than those of files, formats and maths. */

#include <assert.h>
#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <iso646.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <time.h>
#include <uchar.h>
#include <wchar.h>
#include <wctype.h>

#include "check.h"

static void characters(void)
{
    int (*const narrow[])(int) = {isalnum, isalpha, isblank, iscntrl, isdigit, isgraph,
                                  islower, isprint, ispunct, isspace, isupper, isxdigit};
    const char *const names[] = {"alnum", "alpha", "blank", "cntrl", "digit", "graph",
                                 "lower", "print", "punct", "space", "upper", "xdigit"};
    const int sizes[] = {62, 52, 2, 33, 10, 94, 26, 95, 32, 6, 26, 22};
    for (int kind = 0; kind < 12; kind++) {
        int size = 0, wide_size = 0;
        for (int c = EOF; c <= UCHAR_MAX; c++) {
            size += !!narrow[kind](c);
            wide_size += c < 128 && iswctype(c, wctype(names[kind]));
        }
        check(size == sizes[kind] && wide_size == size, names[kind], __LINE__);
    }
    CHECK(toupper('a') == 'A' && tolower('Z') == 'z' && toupper(EOF) == EOF && towctrans(L'a', wctrans("toupper")) == L'A');
}

static void strings(void)
{
    char text[64] = "abcdef", other[64];
    CHECK(!strcmp(memmove(text + 1, text, 7), "abcdef") && strcmp("\x80", "a") > 0 && memcmp("\x80", "a", 1) > 0);
    CHECK(strncpy(text, "ab", 4) && !text[3] && text[4] == 'd' && !strcmp(strncat(text, "cde", 2), "abcd"));
    CHECK(strspn(text, "ba") == 2 && strcspn(text, "d") == 3 && strpbrk(text, "dc") == text + 2 && strstr(text, "") == text);
    CHECK(strrchr(text, 0) == text + 4 && !memchr(text, 'd', 3) && strxfrm(other, "ab", 8) == 2 && strcoll("a", "b") < 0);
    CHECK(!strcmp(strtok(strcpy(text, ",a,,b"), ","), "a") && !strcmp(strtok(NULL, ","), "b") && !strtok(NULL, ","));
    CHECK_TEXT(strerror(ENOENT), "No such file or directory");
    for (int from = 0; from < 8; from++)
        for (int size = 0; size < 40; size++) {
            memset(text, 'x', sizeof text);
            text[from + size] = '\0';
            CHECK(strlen(text + from) == (size_t)size && !strcmp(strcpy(other + 3, text + from), text + from));
        }
    wchar_t wide[8], *rest;
    CHECK(mbstowcs(wide, "a b", 8) == 3 && wcstombs(text, wide, 8) == 3 && wcslen(wide) == 3 && mblen("a", 1) == 1);
    CHECK(!wcscmp(wcstok(wide, L" ", &rest), L"a") && btowc('a') == L'a' && wctob(L'a') == 'a' && btowc(EOF) == WEOF);
    CHECK(wcstol(L" -12x", &rest, 10) == -12 && *rest == L'x' && wcstod(L"1.5", NULL) == 1.5);
    char16_t narrow_unit;
    char32_t wide_unit;
    mbstate_t state = {0};
    CHECK(mbrtoc16(&narrow_unit, "a", 1, &state) == 1 && narrow_unit == u'a' && c16rtomb(text, u'b', &state) == 1);
    CHECK(mbrtoc32(&wide_unit, "a", 1, &state) == 1 && wide_unit == U'a' && c32rtomb(text, U'c', &state) == 1 && *text == 'c');
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static void numbers(void)
{
    char *end;
    CHECK(strtol("0x", &end, 0) == 0 && *end == 'x');
    CHECK(strtol(" -z", &end, 36) == -35 && strtoul("-1", NULL, 10) == ULONG_MAX);
    CHECK_ERRNO(strtoll("-9223372036854775809", &end, 10) == LLONG_MIN && !*end, ERANGE);
    CHECK_ERRNO(strtoumax("18446744073709551616", NULL, 10) == UINTMAX_MAX, ERANGE);
    CHECK((WINT_MIN < 0) == ((wint_t)-1 < 0) && (WCHAR_MIN < 0) == ((wchar_t)-1 < 0));
    CHECK((SIG_ATOMIC_MIN < 0) == ((sig_atomic_t)-1 < 0) && (sig_atomic_t)SIG_ATOMIC_MAX == SIG_ATOMIC_MAX);
    CHECK_ERRNO(strtoll("-9223372036854775808", NULL, 10) == LLONG_MIN, 0);
    CHECK_ERRNO(strtod("1e999", NULL) == HUGE_VAL, ERANGE);
    CHECK_ERRNO(strtod("1e-999", NULL) == 0, ERANGE);
    CHECK_ERRNO(strtof("1e39", NULL) == HUGE_VALF, ERANGE);
    CHECK(strtod("0x1.8p1z", &end) == 3 && *end == 'z' && strtod("1e+", &end) == 1 && *end == 'e');
    CHECK(isnan(strtod("nan(1)z", &end)) && *end == 'z');
    CHECK(strtod("-infinity", &end) == -INFINITY && !*end && signbit(strtod("-0", NULL)));
    CHECK(strtod("0.1", NULL) == .1 && strtod("1.7976931348623157e308", NULL) == DBL_MAX && strtold("0.1", NULL) == .1L);
    CHECK(strtold("-0x1.8p-2", NULL) == -.375L && strtold("1e99999", NULL) == INFINITY && strtold("-3e10", NULL) == -3e10L);
    CHECK(strtod("3.14159265358979323846264338327950288", NULL) == 0x1.921fb54442d18p1);
    CHECK(atoi("12x") == 12 && atoll("-5") == -5 && atof("2.5") == 2.5 && llabs(-3) == 3 && imaxabs(-4) == 4);
    CHECK(div(-7, 2).quot == -3 && ldiv(-7, 2).rem == -1 && lldiv(7, -2).quot == -3 && imaxdiv(7, -2).rem == 1);

    int values[100];
    srand(5);
    for (int index = 0; index < 100; index++)
        values[index] = rand() % 1000;
    srand(5);
    int first = rand() % 1000;
    CHECK(first == values[0]);
    qsort(values, 100, sizeof *values, compare);
    for (int index = 1; index < 100; index++)
        CHECK(values[index - 1] <= values[index]);
    CHECK(*(int *)bsearch(&first, values, 100, sizeof *values, compare) == first);
}

static void memory(void)
{
    volatile size_t huge = SIZE_MAX;
    for (size_t size = 1; size < 100; size += 7)
        CHECK((uintptr_t)malloc(size) % alignof(max_align_t) == 0);
    char *block = aligned_alloc(256, 512);
    CHECK(block && (uintptr_t)block % 256 == 0);
    CHECK((block = realloc(strcpy(block, "kept"), 5000)) && !strcmp(block, "kept"));
    CHECK_ERRNO(!malloc(huge - 8), ENOMEM);
    CHECK(!calloc(huge / 2 + 2, 2) && !realloc(block, huge - 8) && !strcmp(block, "kept"));
    CHECK(!getenv("NO_SUCH_VARIABLE"));
}

static void calendar(void)
{
    char text[128];
    time_t leap_day = 951782400 + 13 * 3600 + 5 * 60 + 9, far = 4102444800;
    struct tm date = *gmtime(&leap_day);
    strftime(text, sizeof text, "%F %T %a %B %j %U %V %G %e %I%p %y %C %D %u %z %%", &date);
    CHECK_TEXT(text, "2000-02-29 13:05:09 Tue February 060 09 09 2000 29 01PM 00 20 02/29/00 2 +0000 %");
    strftime(text, sizeof text, "%c|%x|%X|%r|%R|%h|%Ey|%Od", &date);
    CHECK_TEXT(text, "Tue Feb 29 13:05:09 2000|02/29/00|13:05:09|01:05:09 PM|13:05|Feb|00|29");
    CHECK_TEXT(asctime(&date), "Tue Feb 29 13:05:09 2000\n");
    wchar_t wide[8];
    CHECK(strftime(text, 4, "%Y", &date) == 0 && wcsftime(wide, 8, L"%Y", &date) == 4 && !wcscmp(wide, L"2000"));
    date.tm_mday += 366, date.tm_sec -= 70;
    CHECK(mktime(&date) == leap_day + 366 * 86400 - 70 && date.tm_mon == 2 && date.tm_mday == 1 && date.tm_wday == 4);
    CHECK(gmtime(&far)->tm_year == 200 && gmtime(&(time_t){-1})->tm_year == 69 && difftime(far, 0) == 4102444800.);
    struct timespec now;
    CHECK(timespec_get(&now, TIME_UTC) == TIME_UTC && now.tv_sec > 1700000000 && time(NULL) - now.tv_sec < 60);
}

static volatile sig_atomic_t caught;

static void catch(int number)
{
    caught = number;
}

static void control(void)
{
    // A shell starts its background jobs with SIGINT ignored.
    CHECK(signal(SIGINT, catch) != SIG_ERR && raise(SIGINT) == 0 && caught == SIGINT);
    CHECK(signal(SIGTERM, SIG_IGN) == SIG_DFL && raise(SIGTERM) == 0);
    CHECK_ERRNO(signal(-1, catch) == SIG_ERR, EINVAL);
    static jmp_buf place;
    static int passes;
    switch (setjmp(place)) {
    case 0:
        if (!passes++)
            longjmp(place, 0);
        CHECK(!"longjmp with 0 makes setjmp return 1");
    }
    CHECK_TEXT(setlocale(LC_ALL, NULL), "C");
    CHECK(!setlocale(LC_ALL, "xx_XX.NO-SUCH") && MB_CUR_MAX == 1);
    CHECK(!strcmp(localeconv()->decimal_point, ".") && localeconv()->frac_digits == CHAR_MAX);
}

int main(void)
{
    characters();
    strings();
    numbers();
    memory();
    calendar();
    control();
    return OUTCOME;
}
