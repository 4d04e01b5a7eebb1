/* The functions that clang's checks call. Each has a twin for `-fno-sanitize-recover`, which stops the program. */

#include "report.h"

#define is_negative __crosskiln_ubsan_is_negative
#define magnitude __crosskiln_ubsan_magnitude

/* A check passes its own record, and up to three values. `fields` are those after the record's place. */
#define CHECK(name, fields) \
    struct name { \
        struct place place; \
        fields \
    }; \
    static void name(struct name *at, value first, value second, value third); \
    HANDLER __ubsan_handle_##name(struct name *at, value first, value second, value third) \
    { \
        name(at, first, second, third); \
    } \
    HANDLER __ubsan_handle_##name##_abort(struct name *at, value first, value second, value third) \
    { \
        name(at, first, second, third); \
        __crosskiln_ubsan_stop(); \
    } \
    static void name(struct name *at, value first, value second, value third)

#define TYPE(name) const struct type *name;

CHECK(type_mismatch_v1, TYPE(type) uint8_t alignment_log; uint8_t access;)
{
    const char *access = __crosskiln_ubsan_access(at->access);
    size_t alignment = (size_t)1 << at->alignment_log;
    if (!first)
        report(&at->place, "%s null pointer of type %t", access, at->type);
    else if (first % alignment)
        report(&at->place, "%s misaligned address %p; %t needs an alignment of %u", access, first, at->type, alignment);
    else
        report(&at->place, "%s address %p, whose object is too small for %t", access, first, at->type);
}

CHECK(alignment_assumption, struct place assumed_at; TYPE(type))
{
    report(&at->place, "misaligned address %p; %t was assumed to have an alignment of %u", first - third, at->type, second);
}

static const char *signedness(const struct type *type)
{
    return type->details & 1 ? "signed" : "unsigned";
}

#define ARITHMETIC(name, sign) \
    CHECK(name##_overflow, TYPE(type)) \
    { \
        report(&at->place, "%s integer overflow: %v %s %v does not fit %t", signedness(at->type), at->type, first, sign, \
               at->type, second, at->type); \
    }

ARITHMETIC(add, "+")
ARITHMETIC(sub, "-")
ARITHMETIC(mul, "*")

CHECK(negate_overflow, TYPE(type))
{
    report(&at->place, "%s integer overflow: the negation of %v does not fit %t", signedness(at->type), at->type, first,
           at->type);
}

CHECK(divrem_overflow, TYPE(type))
{
    if (is_negative(at->type, second))
        report(&at->place, "signed integer overflow: the division of %v by -1 does not fit %t", at->type, first, at->type);
    else
        report(&at->place, "division by zero");
}

CHECK(shift_out_of_bounds, TYPE(left) TYPE(right))
{
    if (is_negative(at->right, second))
        report(&at->place, "shift exponent %v is negative", at->right, second);
    else if (magnitude(at->right, second) >= 1u << (at->left->details >> 1))
        report(&at->place, "shift exponent %v is too large for %t", at->right, second, at->left);
    else if (is_negative(at->left, first))
        report(&at->place, "left shift of negative value %v", at->left, first);
    else
        report(&at->place, "left shift of %v by %v does not fit %t", at->left, first, at->right, second, at->left);
}

CHECK(out_of_bounds, TYPE(array) TYPE(index))
{
    report(&at->place, "index %v out of bounds for type %t", at->index, first, at->array);
}

CHECK(vla_bound_not_positive, TYPE(type))
{
    report(&at->place, "variable length array with a bound of %v, which is not positive", at->type, first);
}

CHECK(float_cast_overflow, TYPE(from) TYPE(to))
{
    report(&at->place, "conversion of a %t that is outside the range of %t", at->from, at->to);
}

CHECK(load_invalid_value, TYPE(type))
{
    report(&at->place, "load of value %v, which is not a valid %t", at->type, first, at->type);
}

CHECK(implicit_conversion, TYPE(from) TYPE(to))
{
    report(&at->place, "implicit conversion from %t to %t changes %v to %v", at->from, at->to, at->from, first, at->to,
           second);
}

CHECK(invalid_builtin, uint8_t kind;)
{
    if (at->kind < 2)
        report(&at->place, "passing zero to `__builtin_%s`, which has no result for it", at->kind ? "clz" : "ctz");
    else
        report(&at->place, "an assumption is false");
}

/* The record has the place of the attribute, and the value that of the `return`. */
#define RETURN(name) \
    CHECK(name, ) \
    { \
        report((struct place *)first, "null pointer returned by a function that promises not to"); \
    }

RETURN(nonnull_return_v1)
RETURN(nullability_return_v1)

#define ARGUMENT(name) \
    CHECK(name, struct place declared_at; int number;) \
    { \
        report(&at->place, "null pointer passed as argument %u, which must not be null", (size_t)at->number); \
    }

ARGUMENT(nonnull_arg)
ARGUMENT(nullability_arg)

CHECK(pointer_overflow, )
{
    if (first)
        report(&at->place, "pointer overflow: an offset turns %p into %p", first, second);
    else
        report(&at->place, "offset of %u applied to a null pointer", second);
}

CHECK(function_type_mismatch, TYPE(type))
{
    report(&at->place, "call of the function at %p through a pointer of incorrect function type %t", first, at->type);
}

/* The optimiser adds this check, and gives it no record. */
static void report_local_access(void *caller)
{
    report(&(struct place){0}, "access out of bounds, before the instruction at %p", (value)caller);
}

HANDLER __ubsan_handle_local_out_of_bounds(void)
{
    report_local_access(__builtin_return_address(0));
}

HANDLER __ubsan_handle_local_out_of_bounds_abort(void)
{
    report_local_access(__builtin_return_address(0));
    __crosskiln_ubsan_stop();
}

/* No code follows these two checks. */

HANDLER __ubsan_handle_builtin_unreachable(struct place *place)
{
    report(place, "execution reached a point that is marked unreachable");
    __crosskiln_ubsan_stop();
}

HANDLER __ubsan_handle_missing_return(struct place *place)
{
    report(place, "execution reached the end of a function without returning its value");
    __crosskiln_ubsan_stop();
}
