
/* Whether a weak symbol is defined. A pointer in memory needs no GOT, and is null under `-fropi` too. */
#define IS_LINKED(symbol) \
    __extension__({ \
        static __typeof__(symbol) *const volatile address = &symbol; \
        address != 0; \
    })
