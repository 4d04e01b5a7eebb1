/* The work-item functions of OpenCL 2.0. */
#include "common.h"

/* Only HSA has partial groups, and there libclc's own function gets this name. */
BUILT_IN size_t get_enqueued_local_size(uint dim) { return get_local_size(dim); }

BUILT_IN size_t get_local_linear_id(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

HELPER size_t place(uint dim) { return get_global_id(dim) - get_global_offset(dim); }

BUILT_IN size_t get_global_linear_id(void) {
    return (place(2) * get_global_size(1) + place(1)) * get_global_size(0) + place(0);
}
