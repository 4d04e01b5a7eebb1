
/* The BSDs' names for the attributes of formats, which code for newlib takes from this header. */
#ifndef __printflike
#define __printflike(format, first) __attribute__((__format__(__printf__, format, first)))
#endif
#ifndef __printf0like
#define __printf0like(format, first) __printflike(format, first)
#endif
#ifndef __scanflike
#define __scanflike(format, first) __attribute__((__format__(__scanf__, format, first)))
#endif
#ifndef __strfmonlike
#define __strfmonlike(format, first) __attribute__((__format__(__strfmon__, format, first)))
#endif
#ifndef __strftimelike
#define __strftimelike(format, first) __attribute__((__format__(__strftime__, format, first)))
#endif
#ifndef __format_arg
#define __format_arg(format) __attribute__((__format_arg__(format)))
#endif
