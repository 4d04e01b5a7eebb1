
#if !defined(TIME_UTC) && (__ISO_C_VISIBLE >= 2011 || defined(__cplusplus))
#define TIME_UTC 1
#ifdef __cplusplus
extern "C"
#endif
int timespec_get(struct timespec *, int);
#endif
