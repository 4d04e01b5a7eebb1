/* What each instrumented object asks for. A program that defines this symbol itself writes nothing at its exit. */

HIDDEN int __llvm_profile_runtime;

/* Tells the check of images that the profile is ours to write. It also takes `exit.c` into the link. */
__asm__(".globl __crosskiln_has_profile, __crosskiln_profile_exit; .set __crosskiln_has_profile, 1");

HIDDEN int __crosskiln_profile_write(void);
HIDDEN void __crosskiln_profile_close(void);
__attribute__((weak)) void __llvm_profile_write_buffer(void), __crosskiln_call(void);

HIDDEN void __crosskiln_profile_at_exit(void)
{
    /* Firmware that takes its profile from memory may have no host, and a call to one would then be a fault. */
    if (IS_LINKED(__llvm_profile_write_buffer) && !IS_LINKED(__crosskiln_call))
        return;
    __crosskiln_profile_write();
    __crosskiln_profile_close();
}
