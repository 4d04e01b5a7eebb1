/* LDC calls this for `to[] = from[]` also with `-betterC`, where no runtime defines it. It passes no file or line. */
#include "d_report.h"

typedef __SIZE_TYPE__ size_t;
typedef __UINTPTR_TYPE__ uintptr_t;

__attribute__((weak, visibility("hidden"))) void _d_array_slice_copy(void *to, size_t to_length, const void *from,
                                                                     size_t from_length, size_t element_size) {
    size_t size = to_length * element_size;
    if (to_length != from_length)
        report("the slices of a copy differ in length", "?", 0);
    if ((uintptr_t) to - (uintptr_t) from < size || (uintptr_t) from - (uintptr_t) to < size)
        report("the slices of a copy overlap", "?", 0);
    __builtin_memcpy(to, from, size);
}
