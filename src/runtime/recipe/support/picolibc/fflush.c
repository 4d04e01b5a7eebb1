
/* Weak, so that flushing links neither the standard streams nor `fopen`. */
extern __attribute__((weak)) FILE *const stdout, *const stderr;
__attribute__((weak)) int __flush_open_files(void);
int fflush(FILE *stream);

static int flush_one(FILE *stream)
{
    if (!stream || __plain_fflush(stream) == 0)
        return 0;
    stream->flags |= __SERR;
    return EOF;
}

/* A null pointer stands for every stream. */
int fflush(FILE *stream)
{
    if (stream)
        return flush_one(stream);
    int outcome = IS_LINKED(__flush_open_files) ? __flush_open_files() : 0;
    outcome |= flush_one(IS_LINKED(stdout) ? stdout : NULL);
    return outcome | flush_one(IS_LINKED(stderr) ? stderr : NULL);
}
