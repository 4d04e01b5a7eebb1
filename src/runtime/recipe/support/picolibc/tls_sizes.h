/* These symbols are small numbers. RV64 code beyond 2 GiB cannot compute such an address, but can load it. */
static char *const volatile tls_sizes[] = {__tdata_size, __tbss_size, __tbss_offset};
#define __tdata_size tls_sizes[0]
#define __tbss_size tls_sizes[1]
#define __tbss_offset tls_sizes[2]
