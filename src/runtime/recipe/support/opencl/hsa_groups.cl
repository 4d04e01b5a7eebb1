#include "common.h"

/* The last group is smaller where the groups do not divide the grid. */
BUILT_IN size_t get_local_size(uint dim) {
    uint whole = get_enqueued_local_size(dim), rest = (uint)get_global_size(dim) - (uint)get_group_id(dim) * whole;
    return rest < whole ? rest : whole;
}
