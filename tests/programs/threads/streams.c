/* Each stream's lock is released as often as it is taken, and freed with the stream. */

#define _DEFAULT_SOURCE
#include <stdio.h>

extern int locks_open, locks_held;

static void use_streams(void)
{
    char text[16];
    FILE *file = fopen("a.txt", "w+");
    fprintf(file, "%d\n", 7);
    fflush(NULL);
    rewind(file);
    ungetc(fgetc(file), file);
    fgets(text, sizeof text, freopen("a.txt", "r", file));
    fclose(file);
    fclose(fmemopen(text, sizeof text, "r"));
    fputs(text, stdout);
    snprintf(text, sizeof text, "%d", locks_held);
}

int main(void)
{
    use_streams();
    int open_before = locks_open;
    use_streams();
    if (locks_open != open_before || locks_held)
        return 1;
    flockfile(stdout);
    if (ftrylockfile(stdout) || locks_held != 2)
        return 2;
    funlockfile(stdout);
    funlockfile(stdout);
    /* `exit` flushes it once more. */
    return fclose(stdout) || locks_held ? 3 : 42;
}
