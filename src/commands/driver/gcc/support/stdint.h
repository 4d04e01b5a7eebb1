/* With -ffreestanding, clang's own <stdint.h> makes each "fast" type the smallest that will do. GCC's and the C
   library's use `int`, and a structure must have one layout in all of a program's files. */
#ifndef __CROSSKILN_STDINT_H
#define __CROSSKILN_STDINT_H

#define int_fast8_t __clang_int_fast8_t
#define uint_fast8_t __clang_uint_fast8_t
#define int_fast16_t __clang_int_fast16_t
#define uint_fast16_t __clang_uint_fast16_t
#define int_fast32_t __clang_int_fast32_t
#define uint_fast32_t __clang_uint_fast32_t
#include_next <stdint.h>

#undef int_fast8_t
#undef uint_fast8_t
#undef INT_FAST8_MIN
#undef INT_FAST8_MAX
#undef UINT_FAST8_MAX
typedef __INT_FAST8_TYPE__ int_fast8_t;
typedef __UINT_FAST8_TYPE__ uint_fast8_t;
#define INT_FAST8_MIN (-__INT_FAST8_MAX__ - 1)
#define INT_FAST8_MAX __INT_FAST8_MAX__
#define UINT_FAST8_MAX __UINT_FAST8_MAX__

#undef int_fast16_t
#undef uint_fast16_t
#undef INT_FAST16_MIN
#undef INT_FAST16_MAX
#undef UINT_FAST16_MAX
typedef __INT_FAST16_TYPE__ int_fast16_t;
typedef __UINT_FAST16_TYPE__ uint_fast16_t;
#define INT_FAST16_MIN (-__INT_FAST16_MAX__ - 1)
#define INT_FAST16_MAX __INT_FAST16_MAX__
#define UINT_FAST16_MAX __UINT_FAST16_MAX__

#undef int_fast32_t
#undef uint_fast32_t
#undef INT_FAST32_MIN
#undef INT_FAST32_MAX
#undef UINT_FAST32_MAX
typedef __INT_FAST32_TYPE__ int_fast32_t;
typedef __UINT_FAST32_TYPE__ uint_fast32_t;
#define INT_FAST32_MIN (-__INT_FAST32_MAX__ - 1)
#define INT_FAST32_MAX __INT_FAST32_MAX__
#define UINT_FAST32_MAX __UINT_FAST32_MAX__

#ifdef INT_FAST8_WIDTH
#undef INT_FAST8_WIDTH
#define INT_FAST8_WIDTH __INT_FAST8_WIDTH__
#undef UINT_FAST8_WIDTH
#define UINT_FAST8_WIDTH __INT_FAST8_WIDTH__
#undef INT_FAST16_WIDTH
#define INT_FAST16_WIDTH __INT_FAST16_WIDTH__
#undef UINT_FAST16_WIDTH
#define UINT_FAST16_WIDTH __INT_FAST16_WIDTH__
#endif

#endif
