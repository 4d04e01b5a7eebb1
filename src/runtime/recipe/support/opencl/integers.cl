/* Functions of integers that libclc lacks, or has wrong. */
#include "common.h"
#include "vectors.h"

/* libclc 19 has `mad_hi` only as a macro of its own header. */
#define MAD_HI(type)                                                                                                   \
    OF_THREE(mad_hi, type, type, type, (u##type)mul_hi(a, b) + (u##type)c)                                             \
    OF_THREE(mad_hi, u##type, u##type, u##type, mul_hi(a, b) + c)
MAD_HI(char)
MAD_HI(short)
MAD_HI(int)
MAD_HI(long)

#define NARROW_MAD_SAT(type)                                                                                           \
    OF_THREE(mad_sat, type, type, type, convert_##type##_sat((long)a * b + c))                                         \
    OF_THREE(mad_sat, u##type, u##type, u##type, convert_u##type##_sat((ulong)a * b + c))
NARROW_MAD_SAT(char)
NARROW_MAD_SAT(short)
NARROW_MAD_SAT(int)

/* The sum of 128 bits fits if its high half only repeats the sign of its low half. */
HELPER long wide_mad_sat(long a, long b, long c) {
    ulong low = (ulong)a * b + c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    return high == (long)low >> 63 ? low : high < 0 ? LONG_MIN : LONG_MAX;
}
OF_THREE(mad_sat, long, long, long, wide_mad_sat(a, b, c))
OF_THREE(mad_sat, ulong, ulong, ulong, mul_hi(a, b) ? ULONG_MAX : add_sat(a * b, c))
