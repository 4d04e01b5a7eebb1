
#if __LDBL_MANT_DIG__ == 113

/* The original writes the x87's format, whatever `long double` is. */
int _strtorx_l(struct _reent *reent, const char *text, char **end, int rounding, void *result, locale_t locale)
{
    enum { DIGITS = 113, BIAS = 16383, SPECIAL = 2 * BIAS + 1 };
    __extension__ typedef unsigned _BitInt(128) quad_bits;
    /* The caller's `rounding` says "towards zero" on all but x86. */
    FPI format = {DIGITS, 2 - BIAS - DIGITS, BIAS + 1 - DIGITS, FPI_Round_near, 0};
    __ULong words[4] = {0};
    Long exponent;
    int kind = _strtodg_l(reent, text, end, &format, &exponent, words, locale);

    quad_bits bits = 0;
    for (int word = 3; word >= 0; word--)
        bits = bits << 32 | words[word];
    switch (kind & STRTOG_Retmask) {
    case STRTOG_Denormal: break;
    /* The mantissa's leading bit adds one to the field. */
    case STRTOG_Normal: bits += (quad_bits)(exponent + BIAS + DIGITS - 2) << (DIGITS - 1); break;
    case STRTOG_Infinite: bits = (quad_bits)SPECIAL << (DIGITS - 1); break;
    case STRTOG_NaN:
    case STRTOG_NaNbits: bits = (quad_bits)(2 * SPECIAL + 1) << (DIGITS - 2); break;
    default: bits = 0;
    }
    bits |= (quad_bits)((kind & STRTOG_Neg) != 0) << 127;
    memcpy(result, &bits, sizeof bits);
    return kind;
}

#endif
