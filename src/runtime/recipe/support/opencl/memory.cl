/* Fences, barriers and address spaces. */
#include "common.h"

#ifdef __NVPTX__
#define IS_LOCAL(pointer) __nvvm_isspacep_shared(pointer)
#define IS_PRIVATE(pointer) __nvvm_isspacep_local(pointer)

HELPER void fence(memory_scope scope) {
    if (scope == __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES)
        __nvvm_membar_sys();
    else if (scope == memory_scope_device)
        __nvvm_membar_gl();
    else
        __nvvm_membar_cta();
}
#else
#define IS_LOCAL(pointer) __builtin_amdgcn_is_shared(pointer)
#define IS_PRIVATE(pointer) __builtin_amdgcn_is_private(pointer)

HELPER void fence(memory_scope scope) {
    if (scope == __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES)
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
    else if (scope == memory_scope_device)
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
    else
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
}

BUILT_IN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    fence(scope);
    __builtin_amdgcn_wave_barrier();
    fence(scope);
}

BUILT_IN void sub_group_barrier(cl_mem_fence_flags flags) { sub_group_barrier(flags, memory_scope_work_group); }
#endif

/* The strongest order, on all memory, is right for every request. */
BUILT_IN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    if (order != memory_order_relaxed)
        fence(scope);
}

BUILT_IN void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }

BUILT_IN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    fence(scope);
    barrier(flags);
    fence(scope);
}

/* Copies are done when they return. libclc has this for only one kind of pointer. */
#define WAIT_GROUP_EVENTS(space)                                                                                       \
    BUILT_IN void wait_group_events(int count, space event_t *events) {                                                \
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);                                                           \
    }
WAIT_GROUP_EVENTS(__generic)
IF_PRIVATE_IS_DISTINCT(WAIT_GROUP_EVENTS(__private))

/* Clang turns `to_global` and its kin into these. */
__global void *__to_global(void *pointer) {
    return IS_LOCAL(pointer) || IS_PRIVATE(pointer) ? 0 : (__global void *)pointer;
}
__local void *__to_local(void *pointer) { return IS_LOCAL(pointer) ? (__local void *)pointer : 0; }
__private void *__to_private(void *pointer) { return IS_PRIVATE(pointer) ? (__private void *)pointer : 0; }

BUILT_IN cl_mem_fence_flags get_fence(const void *pointer) {
    return IS_LOCAL(pointer) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}
BUILT_IN cl_mem_fence_flags get_fence(void *pointer) { return get_fence((const void *)pointer); }
