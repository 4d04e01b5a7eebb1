/* For NVIDIA's GPUs, LLVM drops the memory order of every atomic change but compare-and-exchange. Fences restore it. */
#define __CLC_ORDERED(change, object, value, order, scope)                                                             \
    ({                                                                                                                 \
        if (order >= __ATOMIC_RELEASE)                                                                                 \
            __nvvm_membar_gl();                                                                                        \
        __auto_type before = change(object, value, __ATOMIC_RELAXED, scope);                                           \
        if (order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE)                                                    \
            __nvvm_membar_gl();                                                                                        \
        before;                                                                                                        \
    })
#define __scoped_atomic_exchange_n(...) __CLC_ORDERED(__scoped_atomic_exchange_n, __VA_ARGS__)
#define __scoped_atomic_fetch_add(...) __CLC_ORDERED(__scoped_atomic_fetch_add, __VA_ARGS__)
#define __scoped_atomic_fetch_sub(...) __CLC_ORDERED(__scoped_atomic_fetch_sub, __VA_ARGS__)
#define __scoped_atomic_fetch_and(...) __CLC_ORDERED(__scoped_atomic_fetch_and, __VA_ARGS__)
#define __scoped_atomic_fetch_or(...) __CLC_ORDERED(__scoped_atomic_fetch_or, __VA_ARGS__)
#define __scoped_atomic_fetch_xor(...) __CLC_ORDERED(__scoped_atomic_fetch_xor, __VA_ARGS__)
#define __scoped_atomic_fetch_min(...) __CLC_ORDERED(__scoped_atomic_fetch_min, __VA_ARGS__)
#define __scoped_atomic_fetch_max(...) __CLC_ORDERED(__scoped_atomic_fetch_max, __VA_ARGS__)
