/* Where the linker put each kind of the profile's sections. */

/* Only `profile.ld` defines this. A script without it leaves the counters where start-up code does not reach them. */
extern char __data_section_must_INCLUDE_profile_ld[];

/* A pointer in memory needs no GOT. */
#define ADDRESS(function, symbol) \
    HIDDEN void *__llvm_profile_##function(void) \
    { \
        static char *const volatile address = symbol; \
        return address; \
    }
#define BOUNDS(kind, section) \
    __attribute__((weak)) extern char __start___llvm_prf_##section[], __stop___llvm_prf_##section[]; \
    ADDRESS(begin_##kind, __start___llvm_prf_##section) \
    ADDRESS(end_##kind, __stop___llvm_prf_##section)

BOUNDS(data, data)
BOUNDS(names, names)
BOUNDS(bitmap, bits)
BOUNDS(vnodes, vnds)
BOUNDS(vtables, vtab)
BOUNDS(vtabnames, vns)

/* These are not weak, since a script that hides the counters would give an empty profile. */
extern char __start___llvm_prf_cnts[], __stop___llvm_prf_cnts[];

HIDDEN void *__llvm_profile_begin_counters(void)
{
    (void)IS_LINKED(__data_section_must_INCLUDE_profile_ld);
    return __start___llvm_prf_cnts;
}

HIDDEN void *__llvm_profile_end_counters(void)
{
    return __stop___llvm_prf_cnts;
}

/* Firmware does not load its build ID. */
HIDDEN int __llvm_write_binary_ids(void *writer)
{
    return 0;
}
