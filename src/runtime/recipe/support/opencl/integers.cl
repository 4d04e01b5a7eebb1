/* libclc 19 has `mad_hi` only as a macro of its own header. */
#include "common.h"
#include "vectors.h"

#define MAD_HI(type)                                                                                                   \
    OF_THREE(mad_hi, type, type, type, (u##type)mul_hi(a, b) + (u##type)c)                                             \
    OF_THREE(mad_hi, u##type, u##type, u##type, mul_hi(a, b) + c)
MAD_HI(char)
MAD_HI(short)
MAD_HI(int)
MAD_HI(long)
