/* A stream's descriptor is the host's handle. Only stdout is ever opened. */

#include "host.h"
#include "stdio_impl.h"

size_t __stdio_write(FILE *stream, const unsigned char *bytes, size_t count)
{
    long left = _sys_write(stream->fd, stream->wbase, stream->wpos - stream->wbase);
    left |= _sys_write(stream->fd, bytes, count);
    stream->wpos = stream->wbase = stream->buf;
    stream->wend = stream->buf + stream->buf_size;
    return left ? 0 : count;
}

size_t __stdout_write(FILE *stream, const unsigned char *bytes, size_t count)
{
    stream->fd = _sys_open(":tt", 4);
    stream->write = __stdio_write;
    return __stdio_write(stream, bytes, count);
}

size_t __stdio_read(FILE *stream, unsigned char *bytes, size_t count)
{
    size_t left = host(READ, stream->fd, (long)bytes, count);
    stream->flags |= left >= count ? F_EOF : 0;
    return left < count ? count - left : 0;
}

off_t __stdio_seek(FILE *stream, off_t offset, int whence)
{
    return -1;
}

int __stdio_close(FILE *stream)
{
    return host(CLOSE, stream->fd, 0, 0);
}
