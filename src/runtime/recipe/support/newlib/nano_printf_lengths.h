
/* The length modifiers of C99, which the PRI macros use. */
#ifndef NANO_PRINTF_LENGTHS
#define NANO_PRINTF_LENGTHS
#undef QUADINT
#undef CHARINT
#undef u_quad_t
#undef SARG
#undef UARG
#define QUADINT 0x200
#define CHARINT 0x800
#define u_quad_t unsigned long long
#define SARG(flags) take_integer(flags, ap, 1)
#define UARG(flags) take_integer(flags, ap, 0)

/* Returns the rest of the format. `size_t` and `ptrdiff_t` are as wide as `long`. */
static inline char *read_length(char *format, int *flags)
{
    int is_doubled = format[0] && format[0] == format[1];
    switch (*format) {
    case 'h': *flags |= is_doubled ? CHARINT : SHORTINT; return format + 1 + is_doubled;
    case 'l': *flags |= is_doubled ? QUADINT : LONGINT; return format + 1 + is_doubled;
    case 'j': *flags |= QUADINT; return format + 1;
    case 'z':
    case 't': *flags |= LONGINT; return format + 1;
    case 'L': *flags |= LONGDBL; return format + 1;
    default: return format;
    }
}

static inline u_quad_t take_integer(int flags, va_list *arguments, int is_signed)
{
    if (flags & QUADINT)
        return va_arg(*arguments, unsigned long long);
    unsigned long value = flags & LONGINT ? va_arg(*arguments, unsigned long) : va_arg(*arguments, unsigned);
    int size = flags & LONGINT ? sizeof(long) : flags & SHORTINT ? sizeof(short) : flags & CHARINT ? 1 : sizeof(int);
    int spare = 8 * (sizeof value - size);
    value <<= spare;
    return is_signed ? (u_quad_t)((long)value >> spare) : value >> spare;
}

/* Divides by `base` and returns the remainder. It goes 16 bits at a time, so no 64-bit division is linked. */
static inline unsigned take_digit(u_quad_t *value, unsigned base)
{
    unsigned remainder = 0;
    for (int part = 0; part < 4; part++) {
        unsigned dividend = remainder << 16 | (unsigned)(*value >> 48);
        *value = *value << 16 | dividend / base;
        remainder = dividend % base;
    }
    return remainder;
}

/* For `%ls`. The only locale is "C", in which a character is one byte. */
static inline int print_wide_string(struct _reent *data, struct _prt_data_t *pdata, FILE *fp,
                                    int (*pfunc)(struct _reent *, FILE *, const char *, size_t), const wchar_t *text)
{
    int length;
    for (pdata->size = 0; pdata->size != pdata->prec && text[pdata->size]; pdata->size++)
        if ((unsigned)text[pdata->size] > 0xff)
            goto error;
    pdata->l_buf[0] = '\0';
    if (_printf_common(data, pdata, &length, fp, pfunc) == -1)
        goto error;
    for (int index = 0; index < pdata->size; index++)
        PRINT(&(char){text[index]}, 1);
    if (pdata->flags & LADJUST)
        PAD(pdata->width - length, pdata->blank);
    return pdata->width > length ? pdata->width : length;
error:
    return -1;
}
#endif
