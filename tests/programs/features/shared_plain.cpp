#include "shared.h"

int plain() { return use_all(); }
