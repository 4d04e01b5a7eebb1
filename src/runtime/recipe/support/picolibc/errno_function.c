
#ifndef __PICOLIBC_ERRNO_FUNCTION
int *__errno(void);

int *__errno(void)
{
    return &errno;
}
#endif
