/* libc++ uses the C library's locale functions, which a strict -std=c++NN would hide. Clang does the same on Linux. */
#if defined(__cplusplus) && !defined(_GNU_SOURCE)
#define _GNU_SOURCE 1
#endif

