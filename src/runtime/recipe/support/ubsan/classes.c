/* `-fsanitize=vptr`: whether an object is of the class that it is used as. The layouts are the Itanium C++ ABI's. */

#include "report.h"

struct class {
    void *const *kind;
    const char *name;
    union {
        const struct class *only_base;
        struct {
            unsigned flags, count;
        };
    };
};

/* These follow a class that has several bases. The offset is in the upper bits, and the lowest says "virtual". */
struct base {
    const struct class *class;
    long offset;
};

extern void *const WITH_ONE_BASE[] __asm__("_ZTVN10__cxxabiv120__si_class_type_infoE");
extern void *const WITH_BASES[] __asm__("_ZTVN10__cxxabiv121__vmi_class_type_infoE");

/* Compiled code looks here first, for the hash of a table and a class that are known to agree. */
__attribute__((weak)) uintptr_t __ubsan_vptr_type_cache[128];

struct check {
    struct place place;
    const struct type *type;
    const struct class *class;
    uint8_t access;
};

/* Whether the `class` at `object` is the wanted class at the wanted address, or has it as a base. */
static int has_part(const struct class *class, value object, const struct class *wanted, value address)
{
    if (class == wanted)
        return object == address;
    if (class->kind == WITH_ONE_BASE + 2)
        return has_part(class->only_base, object, wanted, address);
    const struct base *bases = (const struct base *)(&class->count + 1);
    for (unsigned place = 0; class->kind == WITH_BASES + 2 && place < class->count; place++) {
        long offset = bases[place].offset >> 8;
        if (bases[place].offset & 1)
            offset = *(const ptrdiff_t *)(*(const value *)object + offset);
        if (has_part(bases[place].class, object + offset, wanted, address))
            return 1;
    }
    return 0;
}

static int passes(struct check *at, value object, value hash)
{
    const value *table = *(const value *const *)object;
    const struct class *class = table && (value)table % sizeof(value) == 0 ? (const struct class *)table[-1] : NULL;
    if (class && has_part(class, object + table[-2], at->class, object)) {
        __ubsan_vptr_type_cache[hash % 128] = hash;
        return 1;
    }
    report(&at->place, "%s address %p, which holds no object of type %t", __crosskiln_ubsan_access(at->access), object,
           at->type);
    return 0;
}

HANDLER __ubsan_handle_dynamic_type_cache_miss(struct check *at, value object, value hash)
{
    passes(at, object, hash);
}

HANDLER __ubsan_handle_dynamic_type_cache_miss_abort(struct check *at, value object, value hash)
{
    if (!passes(at, object, hash))
        __crosskiln_ubsan_stop();
}
