/* Each atomic operation gives what plain arithmetic gives, for each size. */

#include <stdatomic.h>
#include <stdint.h>

#include "check.h"

/* The values have bits in their first and last bytes, and differ in sign. Neighbours must stay as they are. */
#define UPDATES(call, returned, left) \
    for (int turn = 0; turn < 2; turn++) { \
        type a = values[turn], b = values[!turn]; \
        row[0] = row[1] = row[2] = a; \
        type *object = &row[1]; \
        CHECK(call == (type)(returned)); \
        CHECK(row[1] == (type)(left) && row[0] == a && row[2] == a); \
    }

#define CHECK_TYPE(name, T) \
    static void name(void) \
    { \
        typedef T type; \
        static type row[3]; \
        static volatile type values[2] = {(type)-0x5b, (type)0x35 << (8 * sizeof(type) - 8) | 0x0c}; \
        type expected; \
        UPDATES(__atomic_load_n(object, __ATOMIC_ACQUIRE), a, a) \
        UPDATES((__atomic_store_n(object, b, __ATOMIC_RELEASE), 0), 0, b) \
        UPDATES(__atomic_exchange_n(object, b, __ATOMIC_SEQ_CST), a, b) \
        UPDATES(__atomic_fetch_add(object, b, __ATOMIC_RELAXED), a, a + b) \
        UPDATES(__atomic_sub_fetch(object, b, __ATOMIC_SEQ_CST), a - b, a - b) \
        UPDATES(__atomic_fetch_and(object, b, __ATOMIC_SEQ_CST), a, a & b) \
        UPDATES(__atomic_fetch_or(object, b, __ATOMIC_SEQ_CST), a, a | b) \
        UPDATES(__atomic_fetch_xor(object, b, __ATOMIC_SEQ_CST), a, a ^ b) \
        UPDATES(__atomic_fetch_nand(object, b, __ATOMIC_SEQ_CST), a, ~(a & b)) \
        UPDATES(__atomic_fetch_min(object, b, __ATOMIC_SEQ_CST), a, a < b ? a : b) \
        UPDATES(__atomic_fetch_max(object, b, __ATOMIC_SEQ_CST), a, a > b ? a : b) \
        UPDATES((expected = a, __atomic_compare_exchange_n(object, &expected, b, 0, 5, 5)), 1, b) \
        UPDATES((expected = b, !__atomic_compare_exchange_n(object, &expected, b, 0, 5, 5) && expected == a), 1, a) \
        UPDATES(__sync_val_compare_and_swap(object, a, b), a, b) \
        UPDATES(__sync_add_and_fetch(object, b), a + b, a + b) \
    }

CHECK_TYPE(signed_8, int8_t)
CHECK_TYPE(unsigned_8, uint8_t)
CHECK_TYPE(signed_16, int16_t)
CHECK_TYPE(unsigned_16, uint16_t)
CHECK_TYPE(signed_32, int32_t)
CHECK_TYPE(unsigned_32, uint32_t)
CHECK_TYPE(signed_64, int64_t)
CHECK_TYPE(unsigned_64, uint64_t)
#if defined(__SIZEOF_INT128__)
CHECK_TYPE(signed_128, __int128_t)
#endif

/* Aligned to one byte, so clang calls the functions for any size. The offsets make some aligned all the same. */
#define CHECK_BYTES(size) \
    for (int offset = 0; offset < 2; offset++) { \
        typedef struct { char bytes[size]; } type; \
        static _Alignas(16) char memory[size + 1]; \
        type *volatile object = (type *)(memory + offset), a, b, found; \
        for (int place = 0; place < size; place++) \
            a.bytes[place] = b.bytes[place] = place + 1; \
        b.bytes[size - 1] = -1; \
        __atomic_store(object, &a, __ATOMIC_SEQ_CST); \
        __atomic_load(object, &found, __ATOMIC_SEQ_CST); \
        CHECK(!memcmp(&found, &a, size)); \
        found = b; \
        __atomic_exchange(object, &found, &found, __ATOMIC_SEQ_CST); \
        CHECK(!memcmp(&found, &a, size) && !memcmp(object, &b, size)); \
        CHECK(!__atomic_compare_exchange(object, &found, &a, 0, 5, 5) && !memcmp(&found, &b, size)); \
        CHECK(__atomic_compare_exchange(object, &found, &a, 0, 5, 5) && !memcmp(object, &a, size)); \
    }

static void any_size(void)
{
    CHECK_BYTES(2) CHECK_BYTES(3) CHECK_BYTES(4) CHECK_BYTES(8) CHECK_BYTES(16) CHECK_BYTES(41)
}

static void the_rest(void)
{
    static _Atomic float number = 1.5f;
    static _Atomic long double wide = 2;
    number *= 3;
    wide += 0.5;
    CHECK(number == 4.5f && wide == 2.5);

    static atomic_flag flag = ATOMIC_FLAG_INIT;
    CHECK(!atomic_flag_test_and_set(&flag) && (atomic_flag_test_and_set)(&flag));
    (atomic_flag_clear)(&flag);
    (atomic_thread_fence)(memory_order_seq_cst);
    __sync_synchronize();
    CHECK(!(atomic_flag_test_and_set_explicit)(&flag, memory_order_acquire));

    static _Alignas(16) char memory[32];
    volatile size_t word = 4, odd = 3;
    CHECK(__atomic_is_lock_free(word, memory) == __atomic_always_lock_free(4, 0));
    CHECK(!__atomic_is_lock_free(word, memory + 1) && !__atomic_is_lock_free(odd, memory));
}

int main(void)
{
    signed_8(), unsigned_8(), signed_16(), unsigned_16(), signed_32(), unsigned_32(), signed_64(), unsigned_64();
#if defined(__SIZEOF_INT128__)
    signed_128();
#endif
    any_size();
    the_rest();
    return OUTCOME;
}
