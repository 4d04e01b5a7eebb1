/* The profile as a file of the host. */

#include "InstrProfilingInternal.h"
#include "host.h"

enum { LONGEST_PATH = 384 };

/* The values of compiler-rt's flag, which `__llvm_profile_reset_counters` clears. */
enum { IS_FRESH, IS_DUMPED, IS_WRITTEN };

/* `crosskiln run` finds this by its text, and fills in the rest. */
#define MARK "crosskiln's LLVM_PROFILE_FILE="
static const char from_environment[sizeof MARK - 1 + LONGEST_PATH] = MARK;

static const char *chosen_name;
static struct {
    int is_open;
    intptr_t handle;
    /* Where its last profile starts and ends. */
    size_t start, end;
} file;

struct path {
    char text[LONGEST_PATH];
    size_t length;
};

static void add(struct path *path, char letter)
{
    if (path->length < LONGEST_PATH)
        path->text[path->length++] = letter;
}

static void add_number(struct path *path, uint64_t number)
{
    if (number >= 10)
        add_number(path, number / 10);
    add(path, '0' + number % 10);
}

/* Fills in `%p` and `%m`, which both get the number of the run. Returns whether the name has one. */
static int expand(struct path *path, const char *name, unsigned run)
{
    int is_numbered = 0;
    for (path->length = 0; *name; name++) {
        const char *kind = name + 1;
        while (*name == '%' && *kind >= '0' && *kind <= '9')
            kind++;
        if (*name != '%' || (*kind != 'm' && *kind != 'p')) {
            add(path, *name);
            continue;
        }
        if (*kind == 'm') {
            add_number(path, lprofGetLoadModuleSignature());
            add(path, '_');
        }
        add_number(path, run);
        name = kind;
        is_numbered = 1;
    }
    add(path, 0);
    return is_numbered;
}

static int exists(const char *path)
{
    intptr_t handle = open_on_host(path, MODE_READ);
    return handle >= 0 && HOST(HOST_CLOSE, handle) == 0;
}

static const char *file_name(void)
{
    /* The compiler defines the third for `-fprofile-instr-generate=FILE`. */
    const char *volatile names[] = {chosen_name, from_environment + sizeof MARK - 1, INSTR_PROF_PROFILE_NAME_VAR};
    for (int place = 0; place < 3; place++)
        if (names[place] && *names[place])
            return names[place];
    return "default.profraw";
}

static int open_file(void)
{
    struct path path;
    for (unsigned run = 0; expand(&path, file_name(), run) && path.length < LONGEST_PATH && exists(path.text); run++) {}
    if (path.length == LONGEST_PATH)
        return __crosskiln_profile_fail(file_name(), "its path is too long");
    intptr_t handle = open_on_host(path.text, MODE_WRITE);
    if (handle < 0)
        return __crosskiln_profile_fail(path.text, "the host cannot create it; its folder must exist and be writable");
    file = (__typeof__(file)){.is_open = 1, .handle = handle};
    return 0;
}

static int append(void *state, const void *bytes, size_t count)
{
    file.end += count;
    return write_to_host(file.handle, bytes, count);
}

/* Counts go on from the last write, so the profile replaces that one. After a reset it is added to the file. */
HIDDEN int __crosskiln_profile_write(void)
{
    if (lprofProfileDumped() == IS_DUMPED)
        return 0;
    if (!file.is_open && open_file())
        return -1;
    if (lprofProfileDumped() == IS_FRESH)
        file.start = file.end;
    /* A pipe or a device cannot seek. */
    int has_failed = file.end != file.start && HOST(HOST_SEEK, file.handle, file.start);
    file.end = file.start;
    lprofSetProfileDumped(IS_WRITTEN);
    has_failed = has_failed || __crosskiln_profile_emit(append, NULL);
    return has_failed ? __crosskiln_profile_fail(file_name(), "the host did not take all of it") : 0;
}

HIDDEN void __crosskiln_profile_close(void)
{
    if (file.is_open)
        HOST(HOST_CLOSE, file.handle);
    file.is_open = 0;
}

void __llvm_profile_set_filename(const char *name)
{
    /* The caller's text need not last. One that is cut short here is refused as too long. */
    static char copy[LONGEST_PATH + 1];
    __crosskiln_profile_close();
    chosen_name = strncpy(copy, name ? name : "", LONGEST_PATH);
}

/* Programs that define `__llvm_profile_runtime` call this. The name needs no preparing here. */
void __llvm_profile_initialize_file(void) {}
