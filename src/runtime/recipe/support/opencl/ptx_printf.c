/* OpenCL C has no variadic definitions, so this is C. The driver supplies `vprintf`. */
int vprintf(const char *format, void *arguments);

int printf(__attribute__((address_space(4))) const char *format, ...) {
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    int count = vprintf((const char *)format, arguments);
    __builtin_va_end(arguments);
    return count < 0 ? -1 : 0;
}
