/* Leaves its files open, and has more exit handlers than the 32 that C asks for. Its argument says how it ends. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HANDLERS 100

int __cxa_atexit(void (*destructor)(void *), void *object, void *module);

static FILE *log_file;
static char objects[HANDLERS];
static char *next = objects + HANDLERS;

static void late(void)
{
    fputs("late ", log_file);
}

/* As the destructors of static C++ objects are, these must run in reverse order. */
static void destroy(void *object)
{
    if (object != --next)
        fputs("disorder ", log_file);
    if (next == objects + 40)
        atexit(late);
}

static void first(void)
{
    fprintf(log_file, "%d left ", (int)(next - objects));
}

__attribute__((destructor)) static void last(void)
{
    fputs("last", log_file);
    fputs("no newline", stdout);
}

static void quick(void)
{
    fputs("quick", log_file);
    fflush(NULL);
}

int main(int argc, char **argv)
{
    log_file = fopen("log", "w");
    fputs("main ", log_file);
    int failures = atexit(first) | at_quick_exit(quick);
    for (int index = 0; index < HANDLERS; index++)
        failures |= __cxa_atexit(destroy, objects + index, NULL);
    if (!strcmp(argv[1], "quick_exit"))
        quick_exit(42 + failures);
    if (!strcmp(argv[1], "exit"))
        exit(42 + failures);
    return 42 + failures;
}
