/* Under -ffreestanding, <stdint.h> is clang's own, and lacks the macros that this header takes from the library's. */
#if !__STDC_HOSTED__
#include <sys/cdefs.h>
#include <machine/_default_types.h>
#include <sys/_intsup.h>
#define __int64_t_defined 1
#define __int_least64_t_defined 1
#define __int_fast64_t_defined 1
#endif

