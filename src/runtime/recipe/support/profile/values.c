/* compiler-rt's profiling of values, with only the memory that the compiler reserves for it. */

#define calloc(count, size) NULL
#define free(block) ((void)0)
#define getenv(name) NULL
#define atoi(text) 0

#include "InstrProfilingValue.c"

extern ValueProfNode __start___llvm_prf_vnds[], __stop___llvm_prf_vnds[];
ValueProfNode *CurrentVNode = __start___llvm_prf_vnds, *EndVNode = __stop___llvm_prf_vnds;

HIDDEN size_t __crosskiln_profile_room_for_values(void)
{
    return CurrentVNode < EndVNode ? (EndVNode - CurrentVNode) * sizeof(InstrProfValueData) : 0;
}

HIDDEN unsigned lprofBoolCmpXchg(void **place, void *expected, void *desired)
{
    return __atomic_compare_exchange_n(place, &expected, desired, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

HIDDEN void *lprofPtrFetchAdd(void **place, long bytes)
{
    return (void *)__atomic_fetch_add((uintptr_t *)place, bytes, __ATOMIC_SEQ_CST);
}
