
/* The list of open files, for `fflush(NULL)` and `exit`. */
static struct open_file {
    struct open_file *next;
    FILE *stream;
    int (*close)(FILE *);
} *open_files;

FILE *fdopen(int fd, const char *mode);
int __flush_open_files(void);
void __start_in_mode(FILE *stream, const char *mode);

static int flush_output(FILE *stream)
{
    return ((struct __file_bufio *)stream)->dir == __SWR ? fflush(stream) : 0;
}

int __flush_open_files(void)
{
    int outcome = 0;
    __LIBC_LOCK();
    for (struct open_file *file = open_files; file; file = file->next)
        outcome |= flush_output(file->stream);
    __LIBC_UNLOCK();
    return outcome;
}

static int close_listed(FILE *stream)
{
    __LIBC_LOCK();
    struct open_file **link = &open_files;
    while ((*link)->stream != stream)
        link = &(*link)->next;
    struct open_file *file = *link;
    *link = file->next;
    __LIBC_UNLOCK();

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
    __LIBC_LOCK();
    *file = (struct open_file){open_files, stream, closable->close};
    open_files = file;
    __LIBC_UNLOCK();
    closable->close = close_listed;
    return stream;
}
