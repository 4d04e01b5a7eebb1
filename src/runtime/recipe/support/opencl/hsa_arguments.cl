/* Reads the arguments that HSA's runtime puts after a kernel's own. Code object version 5 moved them all.
   Classic trees get this file too, so it uses no header. */
#define HIDDEN(type, offset) (*(__constant type *)((__constant char *)__builtin_amdgcn_implicitarg_ptr() + (offset)))

/* `crosskiln cc` defines it. Clang tells a library nothing, so for other users it stays 0. */
__attribute__((weak)) __constant int __clc_code_object_version = 0;

static bool is_version_4(void) {
    /* From version 5 on these bytes hold a group's height. In version 4 they are the top of a 64-bit offset. */
    return __clc_code_object_version ? __clc_code_object_version == 4 : HIDDEN(unsigned short, 14) == 0;
}

unsigned long __clc_hsa_global_offset(unsigned dim) {
    return dim < 3 ? HIDDEN(unsigned long, (is_version_4() ? 0 : 40) + 8 * dim) : 0;
}

unsigned __clc_hsa_work_dim(void) {
    /* Version 4 has no such argument, but the dispatch packet's `setup` field says it. */
    if (is_version_4())
        return ((__constant unsigned short *)__builtin_amdgcn_dispatch_ptr())[1] & 3;
    return HIDDEN(unsigned short, 64);
}
