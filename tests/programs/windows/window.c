// For -municode and -mwindows, with window.rc.
#include <windows.h>

#include "window.h"

int WINAPI wWinMain(HINSTANCE program, HINSTANCE previous, PWSTR arguments, int show) {
    WCHAR greeting[16];
    if (!LoadStringW(program, GREETING, greeting, 16) || lstrcmpW(greeting, L"gr\u00fc\u00df")) return 1;
    return GetStockObject(WHITE_BRUSH) && !lstrcmpW(arguments, L"\u00e9") ? 42 : 2;
}
