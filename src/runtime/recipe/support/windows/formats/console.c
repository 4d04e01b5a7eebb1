/* The common functions of `<conio.h>`. They have an object of their own, since they come from another DLL. */
#include "printing.h"

#include <conio.h>

#define TO_CONSOLE(name, Letter) PRINTER(name, Letter, (unsigned __int64 options), (options))
#define FROM_CONSOLE(name, Letter)                                                                                     \
    extern __typeof__(name) *__imp_##name;                                                                             \
    int name(unsigned __int64 options, const Letter *format, _locale_t locale, va_list arguments) {                    \
        if (has_long_double(FORMAT(format)))                                                                           \
            refuse("by `_cscanf`");                                                                                    \
        return __imp_##name(options, format, locale, arguments);                                                       \
    }

TO_CONSOLE(__conio_common_vcprintf, char)
TO_CONSOLE(__conio_common_vcprintf_p, char)
TO_CONSOLE(__conio_common_vcprintf_s, char)
TO_CONSOLE(__conio_common_vcwprintf, wchar_t)
TO_CONSOLE(__conio_common_vcwprintf_p, wchar_t)
TO_CONSOLE(__conio_common_vcwprintf_s, wchar_t)
FROM_CONSOLE(__conio_common_vcscanf, char)
FROM_CONSOLE(__conio_common_vcwscanf, wchar_t)
