#define LEVEL 2
#include "common.h"

Results wider() { return use_all(); }
