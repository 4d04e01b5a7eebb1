/* cl_amd_media_ops and cl_amd_media_ops2, which clang offers for all of AMD's devices. */
#include "common.h"
#include "vectors.h"

HELPER uint byte_of(uint word, int place) { return word >> 8 * place & 0xff; }
HELPER uint gap(uint a, uint b) { return a > b ? a - b : b - a; }

/* The sum of the differences of four bytes. With `is_masked`, a zero in `b` counts for nothing. */
HELPER uint byte_gaps(uint a, uint b, bool is_masked) {
    uint sum = 0;
    for (int i = 0; i < 4; i++)
        sum += is_masked && byte_of(b, i) == 0 ? 0 : gap(byte_of(a, i), byte_of(b, i));
    return sum;
}

/* Adds to each 16 bits of `sums` the differences between `b` and a window that slides along `a`. */
HELPER ulong sliding_gaps(ulong a, uint b, ulong sums, bool is_masked) {
    ushort4 parts = as_ushort4(sums);
    for (int i = 0; i < 4; i++)
        parts[i] += byte_gaps(a >> 8 * i, b, is_masked);
    return as_ulong(parts);
}

HELPER uint byte_means(uint a, uint b, uint rounding) {
    uint means = 0;
    for (int i = 0; i < 4; i++)
        means |= (byte_of(a, i) + byte_of(b, i) + (byte_of(rounding, i) & 1)) >> 1 << 8 * i;
    return means;
}

/* The right shift of a signed type extends the field's sign. */
#define FIELD(type)                                                                                                    \
    HELPER type field(type word, uint offset, uint width) {                                                            \
        if (width == 0)                                                                                                \
            return 0;                                                                                                  \
        return offset + width < 32 ? (type)((uint)word << (32 - offset - width)) >> (32 - width) : word >> offset;     \
    }                                                                                                                  \
    OF_THREE(amd_bfe, type, uint, uint, field(a, b & 31, c & 31))
FIELD(int)
FIELD(uint)

#define ORDERS(type, smaller, larger)                                                                                  \
    OF_THREE(amd_min3, type, type, type, smaller(smaller(a, b), c))                                                    \
    OF_THREE(amd_max3, type, type, type, larger(larger(a, b), c))                                                      \
    OF_THREE(amd_median3, type, type, type, larger(smaller(a, b), smaller(larger(a, b), c)))
ORDERS(int, min, max)
ORDERS(uint, min, max)
ORDERS(float, fmin, fmax)

OF_ONE(amd_unpack0, float, uint, byte_of(a, 0))
OF_ONE(amd_unpack1, float, uint, byte_of(a, 1))
OF_ONE(amd_unpack2, float, uint, byte_of(a, 2))
OF_ONE(amd_unpack3, float, uint, byte_of(a, 3))
OF_TWO(amd_bfm, uint, ((1u << (a & 31)) - 1) << (b & 31))
OF_THREE(amd_bitalign, uint, uint, uint, ((ulong)a << 32 | b) >> (c & 31))
OF_THREE(amd_bytealign, uint, uint, uint, ((ulong)a << 32 | b) >> 8 * (c & 3))
OF_THREE(amd_lerp, uint, uint, uint, byte_means(a, b, c))
OF_THREE(amd_sad, uint, uint, uint, c + byte_gaps(a, b, false))
OF_THREE(amd_msad, uint, uint, uint, c + byte_gaps(a, b, true))
OF_THREE(amd_sadhi, uint, uint, uint, c + (byte_gaps(a, b, false) << 16))
OF_THREE(amd_sadw, uint, uint, uint, c + gap(a & 0xffff, b & 0xffff) + gap(a >> 16, b >> 16))
OF_THREE(amd_sadd, uint, uint, uint, c + gap(a, b))
OF_THREE(amd_qsad, ulong, uint, ulong, sliding_gaps(a, b, c, false))
OF_THREE(amd_mqsad, ulong, uint, ulong, sliding_gaps(a, b, c, true))

BUILT_IN uint amd_sad4(uint4 a, uint4 b, uint sum) {
    for (int i = 0; i < 4; i++)
        sum = amd_sad(a[i], b[i], sum);
    return sum;
}

BUILT_IN uint amd_pack(float4 values) {
    uint word = 0;
    for (int i = 0; i < 4; i++)
        word |= ((uint)values[i] & 0xff) << 8 * i;
    return word;
}
