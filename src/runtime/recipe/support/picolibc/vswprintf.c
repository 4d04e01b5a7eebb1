
int vswprintf(wchar_t *text, size_t size, const wchar_t *format, va_list arguments);

/* Unlike `vsnprintf`, it fails if the text does not fit. */
int vswprintf(wchar_t *text, size_t size, const wchar_t *format, va_list arguments)
{
    int length = size ? __plain_vswprintf(text, size, format, arguments) : -1;
    return (size_t)length < size ? length : -1;
}
