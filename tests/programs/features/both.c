// Compiled as plain code, and with WIDE as featured code.
#define ADD_UP() \
    int sum = 0; \
    for (int i = 0, end = count; i < end; i++) sum += numbers[i]; \
    return sum

extern int numbers[100], count;
__attribute__((noinline)) inline int c_inline(void) { ADD_UP(); }
__attribute__((weak)) int c_weak(void) { ADD_UP(); }

static int constructed;
__attribute__((constructor)) static void construct(void) { constructed = c_weak(); }

#ifdef WIDE
extern inline int c_inline(void);
int c_wide(void) { return c_inline() + c_weak() + constructed; }
#else
int c_plain(void) { return c_inline() + c_weak() + constructed; }
#endif
