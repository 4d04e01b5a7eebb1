/* What `__crosskiln_trap` hands to `__crosskiln_report`. `crosskiln run` has the same numbers. */

/* A register's slot is its number in DWARF. */
#define SLOTS 33
/* A Cortex-M has the instruction's address on one of its two stacks, and the others have it in a slot. */
#define PSP_SLOT 16
#define PC_SLOT 32

/* In place of an interrupt's number. Any negative number means a fault. */
#define NO_INTERRUPT -1
#define UNNUMBERED 1023
