/* This is apart from the writer, so that an image shows whether the program writes its counts itself. */

void __crosskiln_gcov_dump(void), __gcov_reset(void);

void __gcov_dump(void)
{
    __crosskiln_gcov_dump();
    /* The files have these counts now, and the next write adds to the files. */
    __gcov_reset();
}
