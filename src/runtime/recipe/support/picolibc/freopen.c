
FILE *freopen(const char *path, const char *mode, FILE *stream);
void __start_in_mode(FILE *stream, const char *mode);

/* A stream without a buffer, as the standard ones are, cannot become a file. It passes each call on to one. */
static struct redirection {
    struct redirection *next;
    FILE *stream, *file;
} *redirections;

static struct redirection *find(FILE *stream)
{
    struct redirection *redirection = redirections;
    while (redirection && redirection->stream != stream)
        redirection = redirection->next;
    return redirection;
}

static int pass_put(char c, FILE *stream)
{
    FILE *file = find(stream)->file;
    return file->put(c, file);
}

static int pass_get(FILE *stream)
{
    FILE *file = find(stream)->file;
    return file->get(file);
}

static int pass_flush(FILE *stream)
{
    FILE *file = find(stream)->file;
    return file ? fflush(file) : 0;
}

static off_t pass_seek(FILE *stream, off_t offset, int whence)
{
    return __bufio_seek(find(stream)->file, offset, whence);
}

static int pass_setvbuf(FILE *stream, char *buffer, int mode, size_t size)
{
    return setvbuf(find(stream)->file, buffer, mode, size);
}

static int pass_close(FILE *stream)
{
    struct redirection *redirection = find(stream);
    FILE *file = redirection ? redirection->file : NULL;
    if (!file)
        return 0;
    redirection->file = NULL;
    stream->flags &= ~(__SRD | __SWR);
    return fclose(file);
}

static FILE *redirect(const char *path, const char *mode, FILE *stream)
{
    pass_close(stream);
    struct redirection *redirection = find(stream);
    FILE *file = fopen(path, mode);
    if (!file)
        return NULL;
    if (!redirection) {
        if (!(redirection = malloc(sizeof *redirection))) {
            fclose(file);
            return NULL;
        }
        __LIBC_LOCK();
        *redirection = (struct redirection){redirections, stream, NULL};
        redirections = redirection;
        __LIBC_UNLOCK();
    }
    redirection->file = file;
    stream->flags = (stream->flags & ~(__SRD | __SWR)) | (file->flags & (__SRD | __SWR));
    stream->put = pass_put;
    stream->get = pass_get;
    stream->flush = pass_flush;
    if (stream->flags & __SCLOSE)
        ((struct __file_close *)stream)->close = pass_close;
    if (stream->flags & __SEXT) {
        ((struct __file_ext *)stream)->seek = pass_seek;
        ((struct __file_ext *)stream)->setvbuf = pass_setvbuf;
    }
    return stream;
}

FILE *freopen(const char *path, const char *mode, FILE *stream)
{
    /* First, since the new mode may empty the same file. */
    fflush(stream);
    stream->flags &= ~(__SERR | __SEOF | __SWIDE);
    stream->unget = 0;
    if (!path) {
        /* Text and binary are the same, so only a mode that asks for further access or for emptying fails. */
        int open_flags, access = __stdio_flags(mode, &open_flags);
        if (access && !(access & ~stream->flags) && (*mode == 'r' || !(stream->flags & __SBUF)))
            return stream;
        errno = EBADF;
        return NULL;
    }
    if (!(stream->flags & __SBUF))
        return redirect(path, mode, stream);
    if (!__plain_freopen(path, mode, stream))
        return NULL;
    __start_in_mode(stream, mode);
    return stream;
}
