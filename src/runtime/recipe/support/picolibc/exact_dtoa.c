
/*
 * The decimal digits of a `double`, correctly rounded. Upstream's Ryu stops at the shortest text that reads back the
 * same, and so prints 0.1 with `%.17g` as "0.1" and 2^64 with `%.0f` as "18446744073709552000".
 *
 * The number is kept as the quotient of two integers, in 16-bit limbs with the lowest first. They take 20 bytes of
 * stack for a number near one, and 300 at the ends of the range.
 */
#if defined(FLOAT64)

static void multiply(uint16_t *number, int limbs, unsigned factor)
{
    uint32_t carry = 0;
    for (int limb = 0; limb < limbs; limb++, carry >>= 16)
        number[limb] = carry += number[limb] * factor;
}

static int is_less(const uint16_t *a, const uint16_t *b, int limbs)
{
    while (--limbs && a[limbs] == b[limbs]) {}
    return a[limbs] < b[limbs];
}

/* Takes the whole part of the quotient, and moves its next digit up. */
static char next_digit(uint16_t *numerator, const uint16_t *denominator, int limbs)
{
    char digit = '0';
    for (; !is_less(numerator, denominator, limbs); digit++) {
        int32_t borrow = 0;
        for (int limb = 0; limb < limbs; limb++, borrow >>= 16)
            numerator[limb] = borrow += numerator[limb] - denominator[limb];
    }
    multiply(numerator, limbs, 10);
    return digit;
}

int __dtoa_engine(dtoa_number x, struct dtoa *dtoa, int max_digits, bool fmode, int max_decimals)
{
    const uint64_t one = (uint64_t)1 << 52;
    uint64_t bits = (union { dtoa_number value; uint64_t bits; }){x}.bits;
    uint64_t mantissa = bits & (one - 1);
    int field = bits >> 52 & 0x7ff;
    /* `printf`'s structure has more room for digits than this file's. */
    char *digits = (char *)dtoa + offsetof(struct dtoa, digits);
    dtoa->flags = bits >> 63 ? DTOA_MINUS : 0;
    dtoa->exp = 0;
    if (field == 0x7ff) {
        dtoa->flags |= mantissa ? DTOA_NAN : DTOA_INF;
        return 0;
    }
    if (!field && !mantissa) {
        dtoa->flags |= DTOA_ZERO;
        digits[0] = '0';
        return 1;
    }
    mantissa |= field ? one : 0;
    int power = (field ? field : 1) - 1075;

    int limbs = (power > 0 ? power + 53 : power < -53 ? -power : 53) / 16 + 2;
    uint16_t *numerator = memset(__builtin_alloca(4 * limbs), 0, 4 * limbs), *denominator = numerator + limbs;
    for (uint16_t *limb = numerator + (power > 0 ? power / 16 : 0); mantissa; mantissa >>= 16)
        *limb++ = mantissa;
    multiply(numerator, limbs, 1u << (power > 0 ? power % 16 : 0));
    denominator[power < 0 ? -power / 16 : 0] = 1u << (power < 0 ? -power % 16 : 0);
    for (; !is_less(numerator, denominator, limbs); dtoa->exp++)
        multiply(denominator, limbs, 10);
    for (; is_less(numerator, denominator, limbs); dtoa->exp--)
        multiply(numerator, limbs, 10);

    /* `fcvt` asks for a negative number of decimals, and wants a digit even so. */
    int count = fmode && max_decimals < max_digits - dtoa->exp - 1 ? max_decimals + dtoa->exp + 1 : max_digits;
    if (fmode && max_decimals < 0 && count < 1)
        count = 1;
    if (count < 0)
        return 0;
    for (int place = 0; place < count; place++)
        digits[place] = next_digit(numerator, denominator, limbs);

    /* From halfway it rounds to an even digit. */
    char following = next_digit(numerator, denominator, limbs);
    int breaks_tie = count && digits[count - 1] & 1;
    while (limbs--)
        breaks_tie |= numerator[limbs];
    if (following < '5' || (following == '5' && !breaks_tie))
        return count;
    for (int place = count; place--; digits[place] = '0')
        if (digits[place]++ != '9')
            return count;
    if (fmode && count < max_digits)
        digits[count++] = '0';
    digits[0] = '1';
    dtoa->exp++;
    return count;
}

#endif
