/* The process calls again, for programs under test: those get the conversions that newlib-nano links only on request. */

#include "newlib_process.c"

#if defined(_NANO_FORMATTED_IO) && defined(PRINTS_FLOATS)
extern char _printf_float[], _scanf_float[];
__attribute__((used, retain)) static void *const float_conversions[] = {_printf_float, _scanf_float};
#endif
