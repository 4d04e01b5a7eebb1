/* Firmware without the toolchain's semihosting. It prints its profile in hexadecimal, as it might on a serial port. */

#include <stdint.h>

uint64_t __llvm_profile_get_size_for_buffer(void);
int __llvm_profile_write_buffer(char *buffer), count(void), _write(int file, const char *text, int length);

int main(void)
{
    static char profile[8192];
    int result = count();
    uint64_t size = __llvm_profile_get_size_for_buffer();
    if (size > sizeof profile || __llvm_profile_write_buffer(profile))
        return 1;
    for (unsigned place = 0; place < 2 * size; place++)
        _write(1, &"0123456789abcdef"[profile[place / 2] >> (place % 2 ? 0 : 4) & 15], 1);
    return result;
}
