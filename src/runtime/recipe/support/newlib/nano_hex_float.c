
/* `%a` and `%A`, of a finite number. */
static int print_hex_float(struct _reent *data, struct _prt_data_t *pdata, FILE *fp,
                           int (*pfunc)(struct _reent *, FILE *, const char *, size_t))
{
    enum { FRACTION_BITS = 52, FRACTION_DIGITS = 13, BIAS = 1023 };
    int is_upper = pdata->code == 'A';
    union {
        double value;
        unsigned long long bits;
    } number = {pdata->_double_};
    int field = number.bits >> FRACTION_BITS & 0x7ff;
    unsigned long long mantissa = number.bits & ((1ULL << FRACTION_BITS) - 1);
    int exponent = field ? field - BIAS : mantissa ? 1 - BIAS : 0;
    mantissa |= (unsigned long long)(field != 0) << FRACTION_BITS;

    int digits = FRACTION_DIGITS;
    for (; pdata->prec < 0 && digits && !(mantissa & 15); digits--)
        mantissa >>= 4;
    if (pdata->prec >= 0 && pdata->prec < digits) {
        /* To the nearest, and to an even digit from halfway. */
        int dropped = 4 * (digits - pdata->prec);
        mantissa = (mantissa + (1ULL << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped;
        digits = pdata->prec;
    }
    int zeros = pdata->prec > digits ? pdata->prec - digits : 0;

    char *end = pdata->buf + BUF, *text = end;
    for (int left = exponent < 0 ? -exponent : exponent; left || text == end; left /= 10)
        *--text = '0' + left % 10;
    *--text = exponent < 0 ? '-' : '+';
    *--text = is_upper ? 'P' : 'p';
    char *exponent_text = text;
    for (int place = 0; place < digits; place++, mantissa >>= 4)
        *--text = (is_upper ? "0123456789ABCDEF" : "0123456789abcdef")[mantissa & 15];
    if (digits || (pdata->flags & ALT))
        *--text = '.';
    *--text = '0' + mantissa;

    if (number.bits >> 63)
        pdata->l_buf[0] = '-';
    pdata->l_buf[2] = is_upper ? 'X' : 'x';
    pdata->flags |= HEXPREFIX;
    pdata->size = end - text + zeros;
    int length;
    if (_printf_common(data, pdata, &length, fp, pfunc) == -1)
        goto error;
    PRINT(text, exponent_text - text);
    PAD(zeros, pdata->zero);
    PRINT(exponent_text, end - exponent_text);
    if (pdata->flags & LADJUST)
        PAD(pdata->width - length, pdata->blank);
    return pdata->width > length ? pdata->width : length;
error:
    return -1;
}
