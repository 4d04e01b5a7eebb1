/* For a core without atomic instructions. They only keep one report from being printed twice. */
#if __CLANG_ATOMIC_INT_LOCK_FREE < 2
#define __atomic_load_n(place, order) (*(place))
#define __atomic_store_n(place, value, order) (*(place) = (value))
#define __atomic_compare_exchange(place, expected, desired, ...) \
    (*(place) == *(expected) ? (*(place) = *(desired), true) : (*(expected) = *(place), false))
#endif
