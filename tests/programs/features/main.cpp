// Each argument says that the core has one more level of features. It has no copies of its own, which would win.
#define LEVEL -1
#include "common.h"

int numbers[100], count = 100;

int main(int argc, char **) {
    for (int i = 0; i < count; i++) numbers[i] = i;
    Results (*const levels[])() = {plain, wide, wider};
    Results first = plain();
    for (int i = 0; i < argc; i++) {
        Results results = levels[i]();
        if (results.sum != 4 * SUM) return 10 + i;
        if (results.level != i) return 20 + i;
        if (results.type != first.type || !is_derived(results.object)) return 30 + i;
        for (int k = 0; k < 3; k++)
            if (results.addresses[k] != first.addresses[k]) return 50 + k;
    }
    return argc == 1 || kernel<int>() == SUM ? 42 : 1;
}
