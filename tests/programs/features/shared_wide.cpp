#include "shared.h"

extern int at_start;

void Keyed::key() {}
template struct Instantiated<int>;
template int add_up<7>();
int wide() { return use_all(); }

namespace {
struct Local {
    virtual int run() { ADD_UP(); }
    [[gnu::noinline]] ~Local() { at_start = add_up<5>(); }
} local;
}
int at_start = add_up<6>(), by_pointer = run(&local);

// Start-up code only stores its address, so it keeps the features.
static int registered_kernel() { ADD_UP(); }
int (*registered)() = count ? registered_kernel : nullptr;
