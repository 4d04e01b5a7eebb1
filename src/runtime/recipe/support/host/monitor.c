/* Programs for GCC call this before they use the host's streams. Ours open on first use. */

#include "semihosting.h"

WEAK void initialise_monitor_handles(void) {}
