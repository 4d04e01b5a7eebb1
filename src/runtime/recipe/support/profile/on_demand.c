/* These are apart from the file's code, so that an image shows whether the program writes its profile itself. */

HIDDEN int __crosskiln_profile_write(void);
HIDDEN void __llvm_profile_set_dumped(void);

int __llvm_profile_write_file(void)
{
    return __crosskiln_profile_write();
}

int __llvm_profile_dump(void)
{
    int outcome = __crosskiln_profile_write();
    __llvm_profile_set_dumped();
    return outcome;
}
