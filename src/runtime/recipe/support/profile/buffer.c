/* The profile in memory. compiler-rt's own functions leave out profiled values, without which it cannot be read. */

__attribute__((weak)) HIDDEN size_t __crosskiln_profile_room_for_values(void);

/* New values may turn up between asking for the size and writing. Readers skip the zeros that are left of their room. */
static size_t room_for_values(void)
{
    static size_t (*const volatile room)(void) = __crosskiln_profile_room_for_values;
    return room ? room() : 0;
}

static int measure(void *size, const void *bytes, size_t count)
{
    *(size_t *)size += count;
    return 0;
}

static int append(void *state, const void *bytes, size_t count)
{
    char **next = state;
    memcpy(*next, bytes, count);
    *next += count;
    return 0;
}

uint64_t __llvm_profile_get_size_for_buffer(void)
{
    size_t size = room_for_values();
    __crosskiln_profile_emit(measure, &size);
    return size;
}

int __llvm_profile_write_buffer(char *buffer)
{
    int outcome = __crosskiln_profile_emit(append, &buffer);
    memset(buffer, 0, room_for_values());
    return outcome;
}
