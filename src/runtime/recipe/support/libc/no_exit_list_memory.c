
/* `exit` brings the real one. Without it no handler ever runs. */
__attribute__((weak)) void *__exit_list_memory(size_t size)
{
    (void)size;
    return NULL;
}
