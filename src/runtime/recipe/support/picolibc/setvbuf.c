
int setvbuf(FILE *stream, char *buffer, int mode, size_t size);

/* A size of zero leaves the choice to the library. With no room at all, each read would look like the end. */
int setvbuf(FILE *stream, char *buffer, int mode, size_t size)
{
    fflush(stream);
    return __plain_setvbuf(stream, size ? buffer : NULL, mode, size ? size : BUFSIZ);
}
