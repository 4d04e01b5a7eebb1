/* The common functions of `printf`, for streams and for strings. */
#include "printing.h"

#include <wchar.h>

#define TO_STREAM(name, Letter) PRINTER(name, Letter, (unsigned __int64 options, FILE *file), (options, file))
#define TO_STRING(name, Letter)                                                                                        \
    PRINTER(name, Letter, (unsigned __int64 options, Letter *text, size_t size), (options, text, size))
#define TO_PART_OF_STRING(name, Letter)                                                                                \
    PRINTER(name, Letter, (unsigned __int64 options, Letter *text, size_t size, size_t most),                          \
            (options, text, size, most))

TO_STREAM(__stdio_common_vfprintf, char)
TO_STREAM(__stdio_common_vfprintf_p, char)
TO_STREAM(__stdio_common_vfprintf_s, char)
TO_STREAM(__stdio_common_vfwprintf, wchar_t)
TO_STREAM(__stdio_common_vfwprintf_p, wchar_t)
TO_STREAM(__stdio_common_vfwprintf_s, wchar_t)
TO_STRING(__stdio_common_vsprintf, char)
TO_STRING(__stdio_common_vsprintf_p, char)
TO_STRING(__stdio_common_vsprintf_s, char)
TO_STRING(__stdio_common_vswprintf, wchar_t)
TO_STRING(__stdio_common_vswprintf_p, wchar_t)
TO_STRING(__stdio_common_vswprintf_s, wchar_t)
TO_PART_OF_STRING(__stdio_common_vsnprintf_s, char)
TO_PART_OF_STRING(__stdio_common_vsnwprintf_s, wchar_t)
