#define LEVEL 1
#include "common.h"

Results wide() { return use_all(); }

template <class T> T kernel() { ADD_UP(numbers); return sum; }
template int kernel<int>();
