/* What libclc lacks for NVIDIA's GPUs, or has only in a form that LLVM cannot compile for them. */
#include "common.h"
#include "vectors.h"

#define REGISTER(name, dim, otherwise)                                                                                 \
    (dim == 0   ? __nvvm_read_ptx_sreg_##name##_x()                                                                    \
     : dim == 1 ? __nvvm_read_ptx_sreg_##name##_y()                                                                    \
     : dim == 2 ? __nvvm_read_ptx_sreg_##name##_z()                                                                    \
                : otherwise)

BUILT_IN size_t get_local_id(uint dim) { return REGISTER(tid, dim, 0); }
BUILT_IN size_t get_local_size(uint dim) { return REGISTER(ntid, dim, 1); }
BUILT_IN size_t get_group_id(uint dim) { return REGISTER(ctaid, dim, 0); }
BUILT_IN size_t get_num_groups(uint dim) { return REGISTER(nctaid, dim, 1); }

/* A CUDA launch has no offset, and does not say how many dimensions were meant. */
BUILT_IN size_t get_global_offset(uint dim) { return 0; }
BUILT_IN uint get_work_dim(void) { return get_global_size(2) > 1 ? 3 : get_global_size(1) > 1 ? 2 : 1; }

BUILT_IN void barrier(cl_mem_fence_flags flags) { __syncthreads(); }
BUILT_IN void mem_fence(cl_mem_fence_flags flags) { __nvvm_membar_cta(); }
BUILT_IN void read_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }
BUILT_IN void write_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }

OF_ONE(native_sin, float, float, __nvvm_sin_approx_f(a))
OF_ONE(native_cos, float, float, __nvvm_cos_approx_f(a))
OF_ONE(native_tan, float, float, native_sin(a) / native_cos(a))
OF_ONE(native_exp2, float, float, __nvvm_ex2_approx_f(a))
OF_ONE(native_exp, float, float, native_exp2(a * M_LOG2E_F))
OF_ONE(native_exp10, float, float, native_exp2(a * (M_LN10_F / M_LN2_F)))
OF_ONE(native_log2, float, float, __nvvm_lg2_approx_f(a))
OF_ONE(native_log, float, float, native_log2(a) * M_LN2_F)
OF_ONE(native_log10, float, float, native_log2(a) * (M_LN2_F / M_LN10_F))
OF_TWO(native_powr, float, native_exp2(b * native_log2(a)))
