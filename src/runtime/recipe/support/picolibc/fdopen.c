
/* The list of open files, for `fflush(NULL)` and `exit`. */
static struct open_file {
    struct open_file *next;
    FILE *stream;
    int (*close)(FILE *);
    char is_closing;
} *open_files;

/* The list's lock is held while files are flushed. Those may block, and allocate under their own locks. */
#if defined(__STDIO_LOCKING)
static FILE list_lock;
#define LOCK_LIST() __flockfile(&list_lock)
#define UNLOCK_LIST() __funlockfile(&list_lock)
#else
#define LOCK_LIST() __LIBC_LOCK()
#define UNLOCK_LIST() __LIBC_UNLOCK()
#endif

FILE *fdopen(int fd, const char *mode);
int __flush_open_files(void);
void __stop_flushing(FILE *stream);
void __start_in_mode(FILE *stream, const char *mode);

static int flush_output(FILE *stream)
{
    return ((struct __file_bufio *)stream)->dir == __SWR ? fflush(stream) : 0;
}

int __flush_open_files(void)
{
    int outcome = 0;
    LOCK_LIST();
    for (struct open_file *file = open_files; file; file = file->next)
        outcome |= file->is_closing ? 0 : flush_output(file->stream);
    UNLOCK_LIST();
    return outcome;
}

void __stop_flushing(FILE *stream)
{
    LOCK_LIST();
    for (struct open_file *file = open_files; file; file = file->next)
        file->is_closing |= file->stream == stream;
    UNLOCK_LIST();
}

static int close_listed(FILE *stream)
{
    LOCK_LIST();
    struct open_file **link = &open_files;
    while ((*link)->stream != stream)
        link = &(*link)->next;
    struct open_file *file = *link;
    *link = file->next;
    UNLOCK_LIST();

    /* picolibc's close would flush too, but forget a failure. */
    int outcome = flush_output(stream);
    outcome |= file->close(stream);
    free(file);
    return outcome;
}

/* The system appends wherever the stream stood, so the stream's own idea of the position has to follow. */
static int put_at_end(char c, FILE *stream)
{
    if (((struct __file_bufio *)stream)->dir != __SWR)
        __bufio_seek(stream, 0, SEEK_END);
    return __bufio_put(c, stream);
}

/* As with glibc, "a" starts at the end of the file, and "a+" reads from its start. */
void __start_in_mode(FILE *stream, const char *mode)
{
    stream->put = *mode == 'a' ? put_at_end : __bufio_put;
    if (*mode == 'a')
        __bufio_seek(stream, 0, stream->flags & __SRD ? SEEK_SET : SEEK_END);
}

FILE *fdopen(int fd, const char *mode)
{
    FILE *stream = __plain_fdopen(fd, mode);
    if (!stream)
        return NULL;
    struct open_file *file = malloc(sizeof *file);
    if (!file) {
        fclose(stream);
        return NULL;
    }
    off_t position = lseek(fd, 0, SEEK_CUR);
    if (position > 0)
        ((struct __file_bufio *)stream)->pos = position;
    __start_in_mode(stream, mode);

    struct __file_close *closable = (struct __file_close *)stream;
    LOCK_LIST();
    *file = (struct open_file){open_files, stream, closable->close, 0};
    open_files = file;
    UNLOCK_LIST();
    closable->close = close_listed;
    return stream;
}
