/* Reports a failed check of D's, as the C library reports one of C's. */
#if defined(FOR_PICOLIBC)
_Noreturn void __assert(const char *message, const char *file, int line);
#define report(message, file, line) __assert(message, file, line)
#elif defined(FOR_NEWLIB)
_Noreturn void __assert_func(const char *file, int line, const char *function, const char *message);
#define report(message, file, line) __assert_func(file, line, 0, message)
#elif defined(__ANDROID__)
_Noreturn void __assert(const char *file, int line, const char *message);
#define report(message, file, line) __assert(file, line, message)
#else
_Noreturn void __assert_fail(const char *message, const char *file, int line, const char *function);
#define report(message, file, line) __assert_fail(message, file, line, "?")
#endif
