
#if __LDBL_MANT_DIG__ == 113

long double sqrtl(long double x);

/* The original is often one unit off. This finds the root bit by bit, in integers. */
long double sqrtl(long double x)
{
    enum { FRACTION = 112, BIAS = 16383 };
    __extension__ typedef unsigned _BitInt(128) quad_bits;
    if (!(x > 0) || x > __LDBL_MAX__)
        return x < 0 ? sqrt(-1.0) : x + x;
    const quad_bits one = (quad_bits)1 << FRACTION;
    union {
        long double value;
        quad_bits bits;
    } number = {x};
    int field = number.bits >> FRACTION, exponent = (field ? field : 1) - BIAS;
    quad_bits rest = (number.bits & (one - 1)) | (field ? one : 0);
    for (; rest < one || exponent % 2; exponent--)
        rest <<= 1;

    /* The root has one bit to spare, which decides the rounding: it cannot lie exactly halfway. */
    quad_bits root = 0;
    for (quad_bits bit = one << 1; bit; bit >>= 1) {
        rest <<= 1;
        if (rest >= 2 * root + bit) {
            rest -= 2 * root + bit;
            root += bit;
        }
    }
    number.bits = ((quad_bits)(exponent / 2 + BIAS - 1) << FRACTION) + ((root + 1) >> 1);
    return number.value;
}

#endif
