// Each form of `printf` and `scanf` with an 80-bit `long double`. With an argument, it tries one that is refused.
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define CHECK(claim) ((claim) ? (void)0 : (printf("line %d: %s\n", __LINE__, #claim), exit(1)))
#define TENTH "0.1000000000000000000"

static void print(void) {
    char text[64];
    wchar_t wide[64];
    CHECK(snprintf(text, sizeof text, "%zu %.2f 100%%Lf", sizeof(long), 0.25) == 13 && !strcmp(text, "4 0.25 100%Lf"));
    CHECK(sprintf(text, "%d %-5.2Lf|%s", 1, 2.5L, "a") == 9 && !strcmp(text, "1 2.50 |a"));
    CHECK(sprintf(text, "%*.*Lf%% %*d %.1f %Lg", 6, 1, 2.5L, 3, 7, 0.5, 1e4000L) > 0);
    CHECK(!strcmp(text, "   2.5%   7 0.5 1e+4000"));
    CHECK(snprintf(text, 4, "%.19Lf", 0.1L) == 21 && !strcmp(text, "0.1") && _scprintf("%.19Lf", 0.1L) == 21);
    CHECK(sprintf_s(text, sizeof text, "%.19Lf", 0.1L) == 21 && !strcmp(text, TENTH));
    CHECK(_snprintf_s(text, sizeof text, 3, "%Lf", 2.5L) == -1 && !strcmp(text, "2.5"));
    CHECK(swprintf(wide, 64, L"%s %hs %.19Lf", L"\x3b1", "b", 0.1L) == 25 && !wcscmp(wide, L"\x3b1 b " TENTH));
    CHECK(swprintf_s(wide, 64, L"%Le", 2.5L) == 12 && !wcscmp(wide, L"2.500000e+00"));
    CHECK(_snprintf_l(text, sizeof text, "%.1Lf", _create_locale(LC_ALL, "German"), 2.5L) == 3 && !strcmp(text, "2,5"));
    CHECK(wprintf(L"%.1Lf ", 1.5L) == 4 && printf_s("%.1Lf ", 2.5L) == 4 && printf("%.1Lf\n", 3.5L) == 4);
}

static void scan(void) {
    char text[8];
    wchar_t wide[8], set[8];
    long double one, other;
    CHECK(sscanf("ab 0.1", "%7s %Lf", text, &one) == 2 && one == 0.1L && !strcmp(text, "ab"));
    CHECK(sscanf_s("no 0.3", "%*s %Lf", &one) == 1 && one == 0.3L);
    CHECK(_snscanf("0.125", 3, "%Lf", &one) == 1 && one == 0.1L);
    CHECK(swscanf(L"\x3b1z cd 0.7 ]%x", L"%7s %S %Lf %[]%]", wide, text, &one, set) == 4 && one == 0.7L);
    CHECK(!wcscmp(wide, L"\x3b1z") && !strcmp(text, "cd") && !wcscmp(set, L"]%"));
    CHECK(swscanf(L"ef gh 1", L"%hs %ls %Lf", text, wide, &one) == 3 && !strcmp(text, "ef") && !wcscmp(wide, L"gh"));

    FILE *file = fopen("numbers.txt", "w+");
    CHECK(fwprintf(file, L"%.21Lg %.21Lg", 0.1L, 0.3L) > 0 && fseek(file, 0, SEEK_SET) == 0);
    CHECK(fwscanf(file, L"%Lf", &one) == 1 && one == 0.1L && fscanf(file, "%Lf", &other) == 1 && other == 0.3L);
}

int main(int count, char **arguments) {
    char text[8];
    long double number;
    if (count > 1) return sscanf_s(arguments[1], "%s %Lf", text, (unsigned)sizeof text, &number);
    print();
    scan();
    return 42;
}
