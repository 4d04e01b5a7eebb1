/* Older D runtimes call these with a `64` after the name, which musl has not had since 1.2.4. A tail call leaves the
   arguments where they are, whatever their types. */
#define FORWARD(name) \
    void plain_##name(void) __asm__(#name); \
    __attribute__((weak, visibility("hidden"))) void name##64(void) { __attribute__((musttail)) return plain_##name(); }

FORWARD(fopen)
FORWARD(fseeko)
FORWARD(ftello)
FORWARD(mmap)
FORWARD(readdir)
