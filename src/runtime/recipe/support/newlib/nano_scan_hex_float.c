
/* Copies the rest of a hexadecimal number to `end`, for `strtod`. The input is at its "x". Returns the new end. */
static char *take_hex_float(struct _reent *rptr, struct _scan_data_t *pdata, FILE *fp, char *end)
{
    int has_point = 0, has_exponent = 0;
    char *prefix_letter = end + 1;
    *end++ = '0';
    for (int c = *fp->_p; pdata->width && end < pdata->buf + BUF - 1; c = *fp->_p) {
        int follows_p = tolower(end[-1]) == 'p';
        int continues = has_exponent ? isdigit(c) || (follows_p && (c == '+' || c == '-')) : isxdigit(c);
        if (c == '.' && !has_point && !has_exponent)
            has_point = 1;
        else if (tolower(c) == 'p' && !has_exponent)
            has_exponent = 1;
        else if (!continues && end != prefix_letter)
            break;
        *end++ = c;
        pdata->width--, pdata->nread++;
        if (--fp->_r > 0)
            fp->_p++;
        else if (pdata->pfn_refill(rptr, fp))
            break;
    }
    return end;
}
