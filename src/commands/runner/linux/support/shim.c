/* Preloaded into a command of the host. It starts a program of the target's through the script that the variable
   STARTER names. It has no headers, since the host may have none, and needs nothing that an old C library lacks. */

typedef char *const *Strings;

extern char **environ;
long syscall(long number, ...);
int execvpe(const char *file, Strings arguments, Strings environment);
int posix_spawnp(int *child, const char *file, const void *actions, const void *attributes, Strings arguments, Strings environment);
int open(const char *path, int flags, ...);
int access(const char *path, int mode);
int close(int file);
long read(int file, void *bytes, unsigned long size);
void *memmem(const void *bytes, unsigned long size, const void *part, unsigned long part_size);
char *strchr(const char *text, int letter);
char *strcpy(char *to, const char *from);
unsigned long strlen(const char *text);
int strncmp(const char *one, const char *other, unsigned long size);

/* The linker's name for this library's own ELF header. */
extern const unsigned char __ehdr_start[] __attribute__((visibility("hidden")));

enum { MACHINE = 18, MAY_EXECUTE = 1, WITHOUT_BLOCKING = 04000 };
#ifdef __x86_64__
enum { EXECVE = 59 };
#else
enum { EXECVE = 221 };
#endif

/* Whether it is for Windows or another machine, or has crosskiln's note, which follows the headers. */
static int is_targets(const char *path) {
    unsigned char start[4096];
    int file = access(path, MAY_EXECUTE) == 0 ? open(path, WITHOUT_BLOCKING) : -1;
    if (file < 0) return 0;
    long size = read(file, start, sizeof start);
    close(file);
    if (size > 2 && start[0] == 'M' && start[1] == 'Z') return 1;
    if (size < MACHINE + 2 || strncmp((char *)start, "\177ELF", 4) != 0) return 0;
    return start[MACHINE] != __ehdr_start[MACHINE] || start[MACHINE + 1] != __ehdr_start[MACHINE + 1]
        || memmem(start, size, "crosskiln\0\0\0{", 13);
}

/* Null if the file is to start by itself. */
static char *starter_for(const char *path, Strings environment) {
    for (; environment && *environment; environment++)
        if (strncmp(*environment, STARTER, sizeof STARTER - 1) == 0)
            return is_targets(path) ? *environment + sizeof STARTER - 1 : 0;
    return 0;
}

static int count(Strings arguments) {
    int number = 0;
    while (arguments && arguments[number]) number++;
    return number;
}

/* Writes the starter's arguments to `line`, which has room for three more than the program's. */
static char **line_for(char **line, char *starter, const char *path, Strings arguments) {
    int length = 0;
    line[length++] = starter;
    line[length++] = (char *)path;
    for (int i = 1; i < count(arguments); i++) line[length++] = arguments[i];
    line[length] = 0;
    return line;
}

int execve(const char *path, Strings arguments, Strings environment) {
    char *starter = starter_for(path, environment), *line[count(arguments) + 3];
    if (starter) return syscall(EXECVE, starter, line_for(line, starter, path, arguments), environment);
    return syscall(EXECVE, path, arguments, environment);
}

int execv(const char *path, Strings arguments) {
    return execve(path, arguments, environ);
}

int execvp(const char *file, Strings arguments) {
    if (strchr(file, '/') && starter_for(file, environ)) return execve(file, arguments, environ);
    return execvpe(file, arguments, environ);
}

int posix_spawn(int *child, const char *path, const void *actions, const void *attributes, Strings arguments, Strings environment) {
    char *starter = starter_for(path, environment), *line[count(arguments) + 3], with_folder[strlen(path) + 3];
    if (starter) return posix_spawnp(child, starter, actions, attributes, line_for(line, starter, path, arguments), environment);
    /* With a slash in the name, `posix_spawnp` searches no folders. */
    strcpy(strcpy(with_folder, "./") + (strchr(path, '/') ? 0 : 2), path);
    return posix_spawnp(child, with_folder, actions, attributes, arguments, environment);
}
