/* Linked whole into each kernel for HSA. VERSION is 4, or 5 for all later ones. */
__attribute__((selectany)) __constant int __clc_code_object_version = VERSION;

/* LLVM adds the calls for `printf` after the library has been linked, so this cannot be in the library.
   The runtime's buffer starts with the number of bytes in use and its own size. */
__attribute__((weak)) __global char *__printf_alloc(uint bytes) {
    __constant ulong *hidden = (__constant ulong *)__builtin_amdgcn_implicitarg_ptr();
    __global uint *header = (__global uint *)hidden[VERSION == 4 ? 3 : 9];
    uint used = __atomic_load_n(header, __ATOMIC_RELAXED);
    do {
        if (2 * sizeof(uint) + used + bytes > header[1])
            return 0;
    } while (!__atomic_compare_exchange_n(header, &used, used + bytes, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return (__global char *)(header + 2) + used;
}
