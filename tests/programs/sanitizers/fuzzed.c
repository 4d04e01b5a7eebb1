#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
#ifdef PLANTED
    if (size >= 2 && data[0] == 'k' && data[1] == 'i') return data[size];
#endif
    return size > 0 && data[0] == 'x' ? -1 : 0;
}
