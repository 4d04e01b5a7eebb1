/* The functions that all work-items of a sub-group or a work-group call together. A sub-group is a wavefront. */
#include "common.h"

/* A word for each sub-group. OpenCL C has local variables only in kernels, so it is in amd_scratch.c. */
__local ulong *__clc_group_scratch(void);

HELPER uint group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }
HELPER uint sub_groups_in(uint size) { return (size + get_max_sub_group_size() - 1) / get_max_sub_group_size(); }

BUILT_IN uint get_max_sub_group_size(void) { return __builtin_amdgcn_wavefrontsize(); }
BUILT_IN uint get_num_sub_groups(void) { return sub_groups_in(group_size()); }
BUILT_IN uint get_sub_group_id(void) { return (uint)get_local_linear_id() / get_max_sub_group_size(); }
BUILT_IN uint get_sub_group_local_id(void) { return (uint)get_local_linear_id() % get_max_sub_group_size(); }

BUILT_IN uint get_enqueued_num_sub_groups(void) {
    return sub_groups_in(get_enqueued_local_size(0) * get_enqueued_local_size(1) * get_enqueued_local_size(2));
}

BUILT_IN uint get_sub_group_size(void) {
    uint rest = group_size() - get_sub_group_id() * get_max_sub_group_size();
    return rest < get_max_sub_group_size() ? rest : get_max_sub_group_size();
}

/* `readlane` is the one way between lanes that every device has, at both widths. */
HELPER uint of_lane(uint bits, uint lane) { return __builtin_amdgcn_readlane(bits, lane); }
HELPER ushort of_lane(ushort bits, uint lane) { return of_lane((uint)bits, lane); }
HELPER ulong of_lane(ulong bits, uint lane) {
    return (ulong)of_lane((uint)(bits >> 32), lane) << 32 | of_lane((uint)bits, lane);
}

#define BROADCASTS(type, bits)                                                                                         \
    BUILT_IN type sub_group_broadcast(type value, uint lane) { return as_##type(of_lane(as_##bits(value), lane)); }    \
    BUILT_IN type work_group_broadcast(type value, size_t x, size_t y, size_t z) {                                     \
        __local ulong *scratch = __clc_group_scratch();                                                                \
        if (get_local_id(0) == x && get_local_id(1) == y && get_local_id(2) == z)                                      \
            *scratch = as_##bits(value);                                                                               \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        value = as_##type((bits)*scratch);                                                                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        return value;                                                                                                  \
    }                                                                                                                  \
    BUILT_IN type work_group_broadcast(type value, size_t x, size_t y) { return work_group_broadcast(value, x, y, 0); } \
    BUILT_IN type work_group_broadcast(type value, size_t x) { return work_group_broadcast(value, x, 0, 0); }

/* `lanes_` combines the values of a sub-group's first `count` lanes. `groups_` combines those of the first `count`
   sub-groups, and then `own`. */
#define COMBINATIONS(type, bits, name, combine, identity)                                                              \
    HELPER type lanes_##name(type value, uint count) {                                                                 \
        type result = identity;                                                                                        \
        for (uint lane = 0; lane < get_sub_group_size(); lane++) {                                                     \
            type next = sub_group_broadcast(value, lane);                                                              \
            result = lane >= count ? result : lane == 0 ? next : combine(result, next);                                \
        }                                                                                                              \
        return result;                                                                                                 \
    }                                                                                                                  \
    HELPER type groups_##name(type value, uint count, type own) {                                                      \
        __local ulong *scratch = __clc_group_scratch();                                                                \
        type total = lanes_##name(value, UINT_MAX);                                                                    \
        if (get_sub_group_local_id() == 0)                                                                             \
            scratch[get_sub_group_id()] = as_##bits(total);                                                            \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        while (count-- > 0)                                                                                            \
            own = combine(as_##type((bits)scratch[count]), own);                                                       \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                                  \
        return own;                                                                                                    \
    }                                                                                                                  \
    BUILT_IN type sub_group_reduce_##name(type value) { return lanes_##name(value, UINT_MAX); }                        \
    BUILT_IN type sub_group_scan_exclusive_##name(type value) { return lanes_##name(value, get_sub_group_local_id()); } \
    BUILT_IN type sub_group_scan_inclusive_##name(type value) {                                                        \
        return lanes_##name(value, get_sub_group_local_id() + 1);                                                      \
    }                                                                                                                  \
    BUILT_IN type work_group_reduce_##name(type value) {                                                               \
        return groups_##name(value, get_num_sub_groups(), (type)(identity));                                           \
    }                                                                                                                  \
    BUILT_IN type work_group_scan_exclusive_##name(type value) {                                                       \
        return groups_##name(value, get_sub_group_id(), sub_group_scan_exclusive_##name(value));                       \
    }                                                                                                                  \
    BUILT_IN type work_group_scan_inclusive_##name(type value) {                                                       \
        return groups_##name(value, get_sub_group_id(), sub_group_scan_inclusive_##name(value));                       \
    }

#define ADD(one, other) ((one) + (other))
#define FOR_TYPE(type, bits, smaller, larger, lowest, highest)                                                         \
    BROADCASTS(type, bits)                                                                                             \
    COMBINATIONS(type, bits, add, ADD, 0)                                                                              \
    COMBINATIONS(type, bits, min, smaller, highest)                                                                    \
    COMBINATIONS(type, bits, max, larger, lowest)

FOR_TYPE(int, uint, min, max, INT_MIN, INT_MAX)
FOR_TYPE(uint, uint, min, max, 0, UINT_MAX)
FOR_TYPE(long, ulong, min, max, LONG_MIN, LONG_MAX)
FOR_TYPE(ulong, ulong, min, max, 0, ULONG_MAX)
FOR_TYPE(half, ushort, fmin, fmax, -INFINITY, INFINITY)
FOR_TYPE(float, uint, fmin, fmax, -INFINITY, INFINITY)
FOR_TYPE(double, ulong, fmin, fmax, -INFINITY, INFINITY)

BUILT_IN int sub_group_all(int predicate) { return sub_group_reduce_min(predicate != 0); }
BUILT_IN int sub_group_any(int predicate) { return sub_group_reduce_max(predicate != 0); }
BUILT_IN int work_group_all(int predicate) { return work_group_reduce_min(predicate != 0); }
BUILT_IN int work_group_any(int predicate) { return work_group_reduce_max(predicate != 0); }
