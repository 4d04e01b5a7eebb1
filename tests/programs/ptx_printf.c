/* Runs the library's rewriting of formats on the host. `vprintf` stands in for NVIDIA's, and reads its arguments alike. */
#define vprintf driver_vprintf
#include "library.c"

int printf(const char *, ...);
char *strchr(const char *, int), *strpbrk(const char *, const char *), *strndup(const char *, unsigned long);

int driver_vprintf(const char *format, void *arguments) {
    char *place = arguments;
    for (int count = 0; *format;) {
        const char *end = *format == '%' ? strpbrk(format + 1, "%diouxXfegcsp") : format;
        char *part = strndup(format, end + 1 - format);
        if (end == format || *end == '%')
            printf("%c", *end);
        else if (++count > 32)
            return -1;
        else if (*end == 'c')
            printf(part, *(int *)place), place += 4;
        else {
            place += -(unsigned long)place & 7;
            strchr("feg", *end) ? printf(part, *(double *)place) : printf(part, *(long *)place);
            place += 8;
        }
        format = end + 1;
    }
    return 0;
}

#define VECTOR(type, width) type __attribute__((ext_vector_type(width)))
#define ARGUMENTS(members, ...) (const char *)&(struct { members }){__VA_ARGS__}

int main(void) {
    print("%d %hhu %hd %lx|%5.1f%% %c%c %s\n",
          ARGUMENTS(int a; int b; int c; long d; double e; int f; int g; char *h;, -3, -1, -300, 1L << 40, 1.5, 'o', 'k', "text"));
    print("%v3hhd|%.1v2hlf|%03v4hlu|%d\n", ARGUMENTS(VECTOR(char, 3) a; VECTOR(float, 2) b; VECTOR(int, 4) c; int d;,
                                                     {-1, 2, 3}, {1.5, 2.5}, {4, 5, 6, 7}, 8));
    print("%v16hd %v16hd %v2ld\n", ARGUMENTS(VECTOR(short, 16) a; VECTOR(short, 16) b; VECTOR(long, 2) c;, 1, 2, {3, -4}));
    printf(" gives %d\n", print("a wrong %y", 0));
}
