/* Defines a function of vectors by the function of their elements. */
#define EACH_WIDTH(define, ...)                                                                                        \
    define(2, __VA_ARGS__) define(3, __VA_ARGS__) define(4, __VA_ARGS__) define(8, __VA_ARGS__) define(16, __VA_ARGS__)
#define BY_ELEMENT(width, type, call)                                                                                  \
    {                                                                                                                  \
        type##width result;                                                                                            \
        _Pragma("unroll") for (int i = 0; i < width; i++) result[i] = call;                                            \
        return result;                                                                                                 \
    }
#define VECTOR_1(width, name, type, first) BUILT_IN type##width name(first##width a) BY_ELEMENT(width, type, name(a[i]))
#define VECTOR_2(width, name, type)                                                                                    \
    BUILT_IN type##width name(type##width a, type##width b) BY_ELEMENT(width, type, name(a[i], b[i]))
#define VECTOR_3(width, name, type, second, third)                                                                     \
    BUILT_IN type##width name(type##width a, second##width b, third##width c)                                          \
        BY_ELEMENT(width, type, name(a[i], b[i], c[i]))

/* Each defines a function of `a`, `b` and `c`, for a scalar and for every vector. */
#define OF_ONE(name, type, first, value)                                                                               \
    BUILT_IN type name(first a) { return value; }                                                                      \
    EACH_WIDTH(VECTOR_1, name, type, first)
#define OF_TWO(name, type, value)                                                                                      \
    BUILT_IN type name(type a, type b) { return value; }                                                               \
    EACH_WIDTH(VECTOR_2, name, type)
#define OF_THREE(name, type, second, third, value)                                                                     \
    BUILT_IN type name(type a, second b, third c) { return value; }                                                    \
    EACH_WIDTH(VECTOR_3, name, type, second, third)
