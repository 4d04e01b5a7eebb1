/* <stdio.h>'s files, and the system calls below them. */

#define _DEFAULT_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

#include "check.h"

static void make(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static const char *contents(const char *path)
{
    static char text[64];
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return "absent";
    text[read(fd, text, sizeof text - 1)] = '\0';
    close(fd);
    return text;
}

/* Opens the file, writes "XY" if it can, and gives what the file then holds. */
static const char *after_open(int exists, int flags, int error)
{
    exists ? make("f", "precious") : (void)remove("f");
    errno = 0;
    int fd = open("f", flags, 0644);
    CHECK(error ? fd < 0 && errno == error : fd > 2);
    if (fd >= 0) {
        char c;
        CHECK(write(fd, "XY", 2) == ((flags & O_ACCMODE) == O_RDONLY ? -1 : 2));
        CHECK((read(fd, &c, 1) < 0) == ((flags & O_ACCMODE) == O_WRONLY));
        CHECK(close(fd) == 0);
    }
    return contents("f");
}

static void open_flags(void)
{
    CHECK_TEXT(after_open(1, O_RDONLY, 0), "precious");
    CHECK_TEXT(after_open(1, O_RDONLY | O_CREAT, 0), "precious");
    CHECK_TEXT(after_open(0, O_RDONLY | O_CREAT, 0), "");
    CHECK_TEXT(after_open(0, O_RDONLY, ENOENT), "absent");
    for (int access = O_WRONLY; access <= O_RDWR; access++) {
        CHECK_TEXT(after_open(1, access, 0), "XYecious");
        CHECK_TEXT(after_open(1, access | O_CREAT, 0), "XYecious");
        CHECK_TEXT(after_open(1, access | O_TRUNC, 0), "XY");
        CHECK_TEXT(after_open(1, access | O_APPEND, 0), "preciousXY");
        CHECK_TEXT(after_open(1, access | O_CREAT | O_APPEND, 0), "preciousXY");
        CHECK_TEXT(after_open(1, access | O_CREAT | O_TRUNC | O_APPEND, 0), "XY");
        CHECK_TEXT(after_open(1, access | O_CREAT | O_EXCL | O_TRUNC, EEXIST), "precious");
        CHECK_TEXT(after_open(0, access, ENOENT), "absent");
        CHECK_TEXT(after_open(0, access | O_TRUNC, ENOENT), "absent");
        CHECK_TEXT(after_open(0, access | O_APPEND, ENOENT), "absent");
        CHECK_TEXT(after_open(0, access | O_CREAT, 0), "XY");
        CHECK_TEXT(after_open(0, access | O_CREAT | O_EXCL, 0), "XY");
    }
    char long_name[300] = {0};
    CHECK_ERRNO(open(memset(long_name, 'n', 299), O_RDONLY) < 0, ENAMETOOLONG);
    CHECK_ERRNO(open(".", O_WRONLY) < 0, EISDIR);
    CHECK_ERRNO(open("f/g", O_RDONLY) < 0, ENOTDIR);
    CHECK_ERRNO(write(17, "x", 1) < 0, EBADF);
    CHECK_ERRNO(close(17) < 0, EBADF);
}

static const char *after_fopen(int exists, const char *mode, int error)
{
    exists ? make("f", "precious") : (void)remove("f");
    errno = 0;
    FILE *file = fopen("f", mode);
    CHECK(error ? !file && errno == error : !!file);
    if (file) {
        rewind(file);
        fputs("XY", file);
        fclose(file);
    }
    return contents("f");
}

static void fopen_modes(void)
{
    CHECK_TEXT(after_fopen(1, "r", 0), "precious");
    CHECK_TEXT(after_fopen(1, "r+", 0), "XYecious");
    CHECK_TEXT(after_fopen(1, "rb+", 0), "XYecious");
    CHECK_TEXT(after_fopen(1, "w", 0), "XY");
    CHECK_TEXT(after_fopen(1, "w+b", 0), "XY");
    CHECK_TEXT(after_fopen(1, "a", 0), "preciousXY");
    CHECK_TEXT(after_fopen(1, "a+", 0), "preciousXY");
    CHECK_TEXT(after_fopen(1, "wx", EEXIST), "precious");
    CHECK_TEXT(after_fopen(1, "w+bx", EEXIST), "precious");
    CHECK_TEXT(after_fopen(1, "q", EINVAL), "precious");
    CHECK_TEXT(after_fopen(0, "r+", ENOENT), "absent");
    CHECK_TEXT(after_fopen(0, "wx", 0), "XY");
    CHECK_TEXT(after_fopen(0, "a+", 0), "XY");
}

static void seeks(void)
{
    make("f", "0123456789");
    int fd = open("f", O_RDWR);
    char c;
    struct stat status;
    CHECK(read(fd, &c, 1) == 1 && lseek(fd, 0, SEEK_CUR) == 1 && lseek(fd, 3, SEEK_CUR) == 4);
    CHECK(lseek(fd, -2, SEEK_END) == 8 && read(fd, &c, 1) == 1 && c == '8');
    CHECK_ERRNO(lseek(fd, -11, SEEK_END) == -1, EINVAL);
    CHECK_ERRNO(lseek(fd, 0, 99) == -1, EINVAL);
    CHECK(lseek(fd, 0, SEEK_CUR) == 9 && !isatty(fd));
    CHECK(lseek(fd, 20, SEEK_SET) == 20 && write(fd, "!", 1) == 1);
    CHECK(fstat(fd, &status) == 0 && status.st_size == 21 && S_ISREG(status.st_mode));
    lseek(fd, 5, SEEK_SET);
    FILE *file = fdopen(fd, "r+");
    CHECK(ftell(file) == 5 && getc(file) == '5');
    fclose(file);

    make("f", "0123456789");
    file = fopen("f", "r+");
    fpos_t position;
    CHECK(getc(file) == '0' && fseek(file, -5, SEEK_CUR) != 0 && ftell(file) == 1 && getc(file) == '1');
    CHECK(ungetc('x', file) == 'x' && ftell(file) == 1 && fseek(file, 2, SEEK_CUR) == 0 && getc(file) == '3');
    CHECK(fgetpos(file, &position) == 0 && fseek(file, 0, SEEK_CUR) == 0 && putc('A', file) == 'A');
    CHECK(fflush(file) == 0 && getc(file) == '5' && fsetpos(file, &position) == 0 && getc(file) == 'A');
    CHECK(fseek(file, 0, SEEK_END) == 0 && ftell(file) == 10 && getc(file) == EOF && feof(file));
    CHECK(fseek(file, -1, SEEK_END) == 0 && !feof(file) && getc(file) == '9');
    fclose(file);

    file = fopen("f", "a+");
    CHECK(getc(file) == '0' && fseek(file, 2, SEEK_SET) == 0 && fputs("ab", file) >= 0 && ftell(file) == 12);
    CHECK(fseek(file, 4, SEEK_SET) == 0 && getc(file) == 'A');
    FILE *second = fopen("f", "a");
    CHECK(ftell(second) == 12 && putc('c', second) == 'c' && fclose(second) == 0);
    CHECK(fseek(file, 0, SEEK_SET) == 0 && putc('d', file) == 'd' && fclose(file) == 0);
    CHECK_TEXT(contents("f"), "0123A56789abcd");

    file = tmpfile();
    for (int number = 0; number < 3000; number++)
        fwrite(&number, sizeof number, 1, file);
    for (int wanted = 2999, number; wanted >= 0; wanted -= 271)
        CHECK(!fseek(file, wanted * sizeof number, SEEK_SET) && fread(&number, sizeof number, 1, file) && number == wanted);
    fclose(file);
}

static void buffers_and_errors(void)
{
    FILE *first = fopen("f", "w"), *second = fopen("g", "w");
    fputs("one", first), fputs("two", second);
    CHECK(fflush(NULL) == 0);
    CHECK_TEXT(contents("f"), "one");
    CHECK_TEXT(contents("g"), "two");
    char text[8];
    CHECK(fread(text, 1, 1, first) == 0 && ferror(first));
    clearerr(first);
    CHECK(!ferror(first) && fclose(first) == 0 && fclose(second) == 0 && fflush(NULL) == 0);

    FILE *file = fopen("f", "r");
    CHECK(setvbuf(file, NULL, _IOFBF, 0) == 0 && fgets(text, sizeof text, file) && !strcmp(text, "one"));
    CHECK(fputc('x', file) == EOF && ferror(file));
    fclose(file);
    file = fopen("f", "w");
    CHECK(setvbuf(file, NULL, _IOLBF, 32) == 0 && fputs("line\n", file) >= 0);
    CHECK_TEXT(contents("f"), "line\n");
    fclose(file);

    file = fopen("/dev/full", "w");
    CHECK(fputs("lost", file) >= 0 && fflush(file) == EOF && ferror(file));
    fclose(file);
    file = fopen("/dev/full", "w");
    CHECK(fputs("lost", file) >= 0 && fclose(file) == EOF);
    file = fopen("/dev/full", "w");
    CHECK(setvbuf(file, NULL, _IONBF, 0) == 0 && fwrite("lost", 1, 4, file) == 0 && ferror(file));
    fclose(file);

    FILE *many[FOPEN_MAX - 3];
    for (int index = 0; index < FOPEN_MAX - 3; index++)
        CHECK(many[index] = fopen("f", "r"));
    for (int index = 0; index < FOPEN_MAX - 3; index++)
        fclose(many[index]);
}

static void names(void)
{
    make("f", "moved");
    CHECK(rename("f", "g") == 0 && !strcmp(contents("f"), "absent") && !strcmp(contents("g"), "moved"));
    CHECK_ERRNO(rename("f", "h") != 0, ENOENT);
    CHECK_ERRNO(remove("f") != 0, ENOENT);

    FILE *file = fopen("f", "w");
    fputs("first", file);
    CHECK(freopen("g", "a", file) == file && fputs("!", file) >= 0 && ftell(file) == 6);
    CHECK(freopen("f", "r", file) == file && getc(file) == 'f' && fclose(file) == 0);
    CHECK_TEXT(contents("g"), "moved!");

    int number = 0;
    make("f", "17 x");
    CHECK(freopen("f", "r", stdin) == stdin && scanf("%d", &number) == 1 && number == 17 && ftell(stdin) == 2);
    CHECK(freopen("g", "w", stderr) == stderr && fprintf(stderr, "%d", 18) == 2 && fclose(stderr) == 0);
    CHECK_TEXT(contents("g"), "18");
}

static void wide_files(void)
{
    FILE *file = fopen("f", "w");
    CHECK(fputwc(L'a', file) == L'a' && fputws(L"b\n", file) >= 0 && fwprintf(file, L"%d %ls", 12, L"cd") == 5);
    CHECK(fwide(file, 0) > 0 && fclose(file) == 0);
    CHECK_TEXT(contents("f"), "ab\n12 cd");
    file = fopen("f", "r");
    wchar_t text[8];
    int number;
    CHECK(fgetwc(file) == L'a' && fgetws(text, 8, file) && !wcscmp(text, L"b\n"));
    CHECK(fwscanf(file, L"%d", &number) == 1 && number == 12 && fgetws(text, 8, file) && !wcscmp(text, L" cd"));
    CHECK(fgetwc(file) == WEOF && feof(file) && fclose(file) == 0);
}

int main(void)
{
    open_flags();
    fopen_modes();
    seeks();
    buffers_and_errors();
    wide_files();
    names();
    return OUTCOME;
}
