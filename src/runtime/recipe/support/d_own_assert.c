/* For a program whose D code defines `__assert`. newlib has that and `__assert_func` in one object, so a use of the
   second would define the first twice. */
_Noreturn void __assert(const char *message, const char *file, int line);

__attribute__((weak)) _Noreturn void __assert_func(const char *file, int line, const char *function,
                                                   const char *message) {
    __assert(message, file, line);
}
