#define LEVEL 0
#include "common.h"

Results plain() { return use_all(); }
bool is_derived(Base *object) { return dynamic_cast<Derived *>(object); }
