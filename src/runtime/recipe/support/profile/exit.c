/* Replaces the C library's last hook in `exit`, for either kind of profile or for both. */

HIDDEN const char __crosskiln_profile_exit = 0;

__attribute__((weak)) void __crosskiln_profile_at_exit(void), __crosskiln_gcov_at_exit(void);

void __before_exit(void)
{
    static void (*const volatile writers[])(void) = {__crosskiln_profile_at_exit, __crosskiln_gcov_at_exit};
    for (int place = 0; place < 2; place++)
        if (writers[place])
            writers[place]();
}
