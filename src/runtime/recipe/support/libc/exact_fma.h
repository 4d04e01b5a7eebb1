/* `x * y + z` with one rounding, in integers. FLOAT_T is the type, and FLOAT_MANT_DIG its precision: 24 or 53. */
#include <stdint.h>

#if FLOAT_MANT_DIG == 24
typedef uint32_t fma_bits;
typedef uint64_t fma_wide;
#else
typedef uint64_t fma_bits;
__extension__ typedef unsigned _BitInt(128) fma_wide;
#endif

enum {
    FMA_FRACTION = FLOAT_MANT_DIG - 1,
    FMA_SIGN = 8 * sizeof(fma_bits) - 1,
    FMA_WIDTH = 16 * sizeof(fma_bits),
    /* The exponent field of an infinity or a NaN. */
    FMA_SPECIAL = (1 << (FMA_SIGN - FMA_FRACTION)) - 1,
    FMA_BIAS = FMA_SPECIAL / 2,
};

union fma_number {
    FLOAT_T value;
    fma_bits bits;
};

static int fma_field(union fma_number number)
{
    return number.bits >> FMA_FRACTION & FMA_SPECIAL;
}

static FLOAT_T fma_pack(int is_negative, fma_bits magnitude)
{
    return (union fma_number){.bits = (fma_bits)is_negative << FMA_SIGN | magnitude}.value;
}

/* The magnitude of a finite number other than zero is the result, a full mantissa, times two to the `exponent`. */
static fma_bits fma_unpack(union fma_number number, int *exponent)
{
    const fma_bits one = (fma_bits)1 << FMA_FRACTION;
    int field = fma_field(number);
    fma_bits mantissa = (number.bits & (one - 1)) | (field ? one : 0);
    for (*exponent = (field ? field : 1) - FMA_BIAS - FMA_FRACTION; mantissa < one; --*exponent)
        mantissa <<= 1;
    return mantissa;
}

/* The lowest bit remembers whether anything was shifted out. */
static __attribute__((noinline)) fma_wide fma_shift_right(fma_wide value, int count)
{
    if (count >= FMA_WIDTH)
        return 1;
    fma_wide kept = value >> count;
    return kept | (kept << count != value);
}

/* Rounds `sum` times two to the `exponent`. Real operations choose the direction, and raise the exceptions. */
static FLOAT_T fma_round(int is_negative, fma_wide sum, int exponent)
{
    for (; !(sum >> (FMA_WIDTH - 1)); exponent--)
        sum <<= 1;
    int field = exponent + FMA_WIDTH - 1 + FMA_BIAS;
    int subnormal_shift = field < 1 ? 1 - field : 0;
    fma_bits quarters = fma_shift_right(sum, FMA_WIDTH - FLOAT_MANT_DIG - 2 + subnormal_shift);

    /* This has no room for a fraction, and the same last bit as the result. */
    volatile FLOAT_T whole = fma_pack(is_negative, (fma_bits)(FMA_BIAS + FMA_FRACTION) << FMA_FRACTION | (quarters >> 2 & 1));
    volatile FLOAT_T fraction = (FLOAT_T)(int)(quarters & 3) * (FLOAT_T)(is_negative ? -0.25 : 0.25);
    fma_bits mantissa = (quarters >> 2) + (whole + fraction != whole);

    if (field + (int)(mantissa >> FLOAT_MANT_DIG) >= FMA_SPECIAL) {
        volatile FLOAT_T huge = fma_pack(is_negative, (fma_bits)(FMA_SPECIAL - 1) << FMA_FRACTION);
        return huge + huge;
    }
    if (subnormal_shift && (quarters & 3)) {
        volatile FLOAT_T tiny = fma_pack(0, 1);
        tiny = tiny * tiny;
    }
    /* The mantissa's leading bit adds one to the field. */
    return fma_pack(is_negative, ((fma_bits)(field + subnormal_shift - 1) << FMA_FRACTION) + mantissa);
}

static FLOAT_T exact_fma(FLOAT_T x, FLOAT_T y, FLOAT_T z)
{
    union fma_number a = {x}, b = {y}, c = {z};
    if (fma_field(a) == FMA_SPECIAL || fma_field(b) == FMA_SPECIAL || !(a.bits << 1) || !(b.bits << 1)) {
        /* Volatile, or the compiler could fuse the two into a call of this function. */
        volatile FLOAT_T exact_product = x * y;
        return exact_product + z;
    }
    if (fma_field(c) == FMA_SPECIAL)
        return z + z;
    if (!(c.bits << 1))
        return x * y;

    /* Both terms start two bits below the top, which leaves room for a carry. */
    enum { PRODUCT_SHIFT = FMA_WIDTH - 2 - 2 * FLOAT_MANT_DIG, ADDEND_SHIFT = FMA_WIDTH - 2 - FLOAT_MANT_DIG };
    int x_exponent, y_exponent, z_exponent;
    fma_wide product = (fma_wide)fma_unpack(a, &x_exponent) * fma_unpack(b, &y_exponent) << PRODUCT_SHIFT;
    fma_wide addend = (fma_wide)fma_unpack(c, &z_exponent) << ADDEND_SHIFT;
    int exponent = x_exponent + y_exponent - PRODUCT_SHIFT;
    int lead = exponent - (z_exponent - ADDEND_SHIFT);
    if (lead >= 0) {
        addend = fma_shift_right(addend, lead);
    } else {
        product = fma_shift_right(product, -lead);
        exponent -= lead;
    }

    int product_sign = (a.bits ^ b.bits) >> FMA_SIGN, addend_sign = c.bits >> FMA_SIGN;
    if (product_sign == addend_sign)
        return fma_round(product_sign, product + addend, exponent);
    if (product == addend) {
        /* The sign of this zero depends on the rounding direction. */
        volatile FLOAT_T same = z;
        return same - z;
    }
    int is_product_larger = product > addend;
    return fma_round(is_product_larger ? product_sign : addend_sign,
                     is_product_larger ? product - addend : addend - product, exponent);
}

