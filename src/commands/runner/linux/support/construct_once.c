/* Preloaded into a program that an old glibc's loader is to start. It hides the program's constructors from that
   loader, and leaves them to the start-up code. It has no headers, since only the target's libraries are at hand. */

char *getenv(const char *name);
int unsetenv(const char *name);

struct entry {
    long tag;
    unsigned long value;
};

/* glibc's `link_map`. Among the private words is a pointer to the dynamic entry of each tag. */
struct object {
    void *base, *name;
    struct entry *dynamic;
    struct entry *private_words[40];
};

extern struct {
    int version;
    struct object *program;
} _r_debug;

enum { DT_INIT = 12, DT_INIT_ARRAY = 25 };

static void hide_constructors(struct object *program) {
    for (struct entry *entry = program->dynamic; entry->tag; entry++)
        for (unsigned i = 0; i < sizeof program->private_words / sizeof(void *); i++)
            if (program->private_words[i] == entry && (entry->tag == DT_INIT || entry->tag == DT_INIT_ARRAY))
                program->private_words[i] = 0;
}

/* The programs that this one starts run on the host's loader. This library is the first in the list. */
static void leave_environment(void) {
    char *list = getenv("LD_PRELOAD"), *others = list;
    if (!list) return;
    while (*others && *others++ != ':') {}
    if (!*others) unsetenv("LD_PRELOAD");
    else while ((*list++ = *others++)) {}
}

__attribute__((constructor)) static void start(void) {
    hide_constructors(_r_debug.program);
    leave_environment();
}
