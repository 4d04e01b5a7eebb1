#include <limits.h>
#include <math.h>
#include <stdio.h>

#define EACH_REAL(DO) DO(asin, 4) DO(atan, 5) DO(erf, 16) DO(expm1, 3) DO(sin, 4) DO(tan, 5) DO(tgamma, 16)
#define DECLARE(name, ulps) double cl_##name(double), cl_vector_##name(double); float cl_##name##f(float);
EACH_REAL(DECLARE)
float cl_lgammaf(float), cl_erfcf(float), cl_rootnf(float, int), cl_float_rtz(int);
double cl_nextafter(double, double), cl_double_rtn(unsigned long);
double cl_ldexp(double, int), cl_pow(double, double), cl_sine_of_sincos(double);
long cl_mad_sat(long, long, long), cl_long_sat(float);
int cl_int_mad_sat(int, int, int), cl_sub_sat(int, int);
unsigned cl_uint_sat(double);
void cl_half_up(unsigned short *, float), cl_half_down(unsigned short *, double);

#define CHECK(claim) if (!(claim)) printf("%s, at %a\n", #claim, x);

static int is_near(double got, double wanted, double error) {
    if (isnan(wanted))
        return isnan(got);
    return !signbit(got) == !signbit(wanted) && (got == wanted || fabs(got - wanted) <= error);
}
static int near(double got, double wanted, int ulps) {
    return is_near(got, wanted, isinf(wanted) ? 0 : ulps * (nextafter(fabs(wanted), INFINITY) - fabs(wanted)));
}
static int nearf(float got, float wanted, int ulps) {
    return is_near(got, wanted, isinf(wanted) ? 0 : ulps * (nextafterf(fabsf(wanted), INFINITY) - fabsf(wanted)));
}

static void check_reals(double x) {
#define COMPARE(name, ulps)                                                                                            \
    CHECK(near(cl_##name(x), name##l(x), ulps) && near(cl_vector_##name(x), name##l(x), ulps))                         \
    CHECK(nearf(cl_##name##f(x), name((float)x), ulps) || fpclassify((float)x) == FP_SUBNORMAL)
    EACH_REAL(COMPARE)
    CHECK(near(cl_sine_of_sincos(x), sin(x), 4))
    static const int powers[] = {INT_MIN, -1100, -1, 0, 7, 2100, INT_MAX};
    for (int i = 0; i < 7; i++)
        CHECK(near(cl_ldexp(x, powers[i]), ldexp(x, powers[i]), 0))
}

static __int128 limited(__int128 value, long low, long high) { return value < low ? low : value > high ? high : value; }

int main(void) {
    double x = 0;
    for (int sign = -1; sign < 2; sign += 2) {
        check_reals(sign * 0.0), check_reals(sign * INFINITY), check_reals(sign * NAN);
        for (double size = 1e-320; size < 1e300; size *= 7.3)
            check_reals(sign * size);
        for (double size = 0.25; size < 210; size += 0.25)
            check_reals(sign * size), check_reals(sign * size * 0.9973);
    }
    CHECK(cl_tgamma(11) == 3628800 && cl_pow(1e-300, 1e300) == 0)
    CHECK(cl_lgammaf(-INFINITY) == INFINITY && nearf(cl_lgammaf(-1e-20f), lgammaf(-1e-20f), 16))
    CHECK(nearf(cl_erfcf(7.974763f), erfc(7.974763f), 16) && nearf(cl_rootnf(7e37f, -1), 1 / 7e37f, 16))
    CHECK(near(cl_nextafter(-0x1p-1074, 1), -0.0, 0))

    static const long edges[] = {LONG_MIN, LONG_MIN + 1, -(3L << 61), INT_MIN, -3, -1, 0, 1, 2, INT_MAX, 3L << 61, LONG_MAX};
    for (int i = 0; i < 12 * 12 * 12; i++) {
        long a = edges[i % 12], b = edges[i / 12 % 12], c = edges[i / 144];
        x = i;
        CHECK(cl_mad_sat(a, b, c) == limited((__int128)a * b + c, LONG_MIN, LONG_MAX))
        CHECK(cl_int_mad_sat(a, b, c) == limited((long)(int)a * (int)b + (int)c, INT_MIN, INT_MAX))
    }
    CHECK(cl_long_sat(NAN) == 0 && cl_long_sat(0x1p63f) == LONG_MAX && cl_long_sat(-2.5f) == -2)
    CHECK(cl_uint_sat(NAN) == 0 && cl_uint_sat(1e10) == UINT_MAX && cl_uint_sat(3.5) == 4)
    CHECK(cl_sub_sat(0, INT_MIN) == INT_MAX && cl_sub_sat(-2, INT_MAX) == INT_MIN)
    CHECK(cl_float_rtz(INT_MAX) == 0x1.fffffep30f && cl_float_rtz(-7) == -7)
    CHECK(cl_double_rtn(ULONG_MAX) == 0x1.fffffffffffffp63)

    unsigned short up, down;
    cl_half_up(&up, 1e-20f), cl_half_down(&down, -1e-200);
    CHECK(up == 1 && down == 0x8001)
    cl_half_up(&up, -1e-20f), cl_half_down(&down, 1.0001);
    CHECK(up == 0x8000 && down == 0x3c00)
    puts("done");
}
