#define LOCAL __attribute__((address_space(3)))

/* A group has at most 1,024 work-items, and a wavefront at least 32. */
static LOCAL unsigned long words[1024 / 32] __attribute__((loader_uninitialized));

LOCAL unsigned long *__clc_group_scratch(void) { return words; }
