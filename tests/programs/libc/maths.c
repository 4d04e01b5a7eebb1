/* <math.h>, <complex.h> and <fenv.h>. It prints digests of results that IEEE 754 fixes to the last bit. */

#include <complex.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "check.h"

#define ROUNDS 2000

static uint64_t state;

static uint64_t random_bits(void)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return state ^ state >> 29;
}

/* Few digits make ties, and an exponent from the whole range makes overflows and subnormals. */
static double random_number(int digits, int largest_exponent)
{
    uint64_t choice = random_bits(), mantissa = random_bits() >> (64 - digits);
    if (choice & 1)
        mantissa &= random_bits() & random_bits();
    int range = choice & 6 ? 30 : largest_exponent;
    int exponent = (int)(choice >> 40) % (2 * range) - range - digits;
    return ldexp(choice & 8 ? (double)mantissa : -(double)mantissa, exponent);
}

static uint32_t mix(uint32_t digest, double value)
{
    uint64_t bits = 0;
    if (!isnan(value))
        memcpy(&bits, &value, sizeof bits);
    return (digest ^ (uint32_t)bits) * 16777619 + (uint32_t)(bits >> 32) * 31 + (digest >> 15);
}

/* Every third addend nearly cancels the product. */
#define DIGEST(type, digits, range, expression) \
    do { \
        uint32_t digest = 0; \
        state = 1; \
        for (int round_number = 0; round_number < ROUNDS; round_number++) { \
            volatile type x = random_number(digits, range), y = random_number(digits, range); \
            volatile type z = round_number % 3 ? (type)random_number(digits, range) : -(x * y); \
            digest = mix(digest, expression); \
        } \
        printf("%s %lx\n", #expression, (unsigned long)digest); \
    } while (0)
#define OF_DOUBLES(expression) DIGEST(double, 53, 1024, expression)
#define OF_FLOATS(expression) DIGEST(float, 24, 128, expression)

/* A digest of the text, as a number. */
static double printed(const char *format, int precision, double value)
{
    char text[64];
    uint32_t digest = snprintf(text, sizeof text, format, precision, value);
    for (char *c = text; *c; c++)
        digest = digest * 31 + *c;
    return digest;
}

static double read_back(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.17g", value);
    return strtod(text, NULL);
}

static void exact_functions(void)
{
    OF_DOUBLES(printed("%.*e", round_number % 30, x));
    OF_DOUBLES(printed("%.*g", round_number % 20, x));
    OF_FLOATS(printed("%.*f", round_number % 20, fabsf(x) < 1e12f ? x : 9.5f));
    OF_DOUBLES(read_back(x));
    OF_DOUBLES(x + y);
    OF_DOUBLES(x * y);
    OF_DOUBLES(x / y);
    OF_DOUBLES((float)x);
    OF_FLOATS(x * y);
    OF_FLOATS(x / y);
    /* Many of these are sums of subnormals. */
    OF_DOUBLES(x * 0x1p-1030 + y * 0x1p-1030);
    OF_FLOATS(x * 0x1p-130f + y * 0x1p-130f);
    OF_DOUBLES(fma(x, y, z));
    OF_FLOATS(fmaf(x, y, z));
    OF_DOUBLES(sqrt(x));
    OF_FLOATS(sqrtf(x));
    OF_DOUBLES(fmod(x, y));
    OF_FLOATS(fmodf(x, y));
    OF_DOUBLES(remainder(x, y));
    OF_FLOATS(remainderf(x, y));
    OF_DOUBLES(remquo(x, y, &(int){0}));
    OF_DOUBLES(rint(x) + 3 * nearbyint(y));
    OF_FLOATS(rintf(x));
    OF_DOUBLES(round(x));
    OF_FLOATS(roundf(x));
    OF_DOUBLES(floor(x) - ceil(y));
    OF_DOUBLES(trunc(x));
    OF_DOUBLES(fabs(x) < 1e18 ? llround(x) % 1000 + llrint(x) % 999 : 0);
    OF_FLOATS(fabsf(x) < 1e18f ? llroundf(x) % 1000 + llrintf(x) % 999 : 0);
    OF_DOUBLES(fabs(x) < (sizeof(long) == 8 ? 1e18 : 1e9) ? lround(x) == llround(x) && lrint(x) == llrint(x) : 1);
    OF_DOUBLES(scalbn(x, -1000 - round_number % 90));
    OF_FLOATS(scalbnf(x, -100 - round_number % 70));
    OF_DOUBLES(nextafter(x, y));
    OF_DOUBLES(fdim(x, y));
    OF_DOUBLES(logb(x));
    OF_DOUBLES(frexp(x, &(int){0}));
    OF_DOUBLES(modf(x, &(double){0}));
}

static void one_rounding(void)
{
    volatile double above = 1 + DBL_EPSILON, below = 1 - DBL_EPSILON, tiny = 0x1p-1074;
    CHECK(fma(above, below, -1) == -0x1p-104);
    CHECK(fma(DBL_MAX, 2 * above / above, -DBL_MAX) == DBL_MAX);
    CHECK(fma(tiny, .5, tiny) == 2 * tiny && signbit(fma(tiny, -tiny, 0)) && !signbit(fma(above, 1, -above)));
    CHECK(fma(DBL_MAX, DBL_MAX, -INFINITY) == -INFINITY && isnan(fma(INFINITY, 0, above)));
    /* The exact sum is just off a tie, and a `double` rounds it onto the tie. */
    volatile float factor = 0x1.000002p0f;
    CHECK(fmaf(factor, 0x1.fffffcp-25f, factor) == factor);
    volatile long double wide = 1 + LDBL_EPSILON;
    CHECK(fmal(wide, 1 - LDBL_EPSILON, -1) == -LDBL_EPSILON * LDBL_EPSILON);
    CHECK(sqrtl(wide * 4) == 2 && sqrtl(wide * wide) == wide);
    CHECK(fpclassify(LDBL_MIN * wide) == FP_NORMAL && isfinite(LDBL_MAX / wide) && frexpl(ldexpl(wide, 99), &(int){0}) == wide / 2);
    CHECK(sqrtl(LDBL_TRUE_MIN * 4 * wide) == 2 * sqrtl(LDBL_TRUE_MIN) && sqrtl(9 * (wide - LDBL_EPSILON)) == 3);
    CHECK(strtod("9007199254740993", NULL) == 0x1p53 && strtod("2.2250738585072011e-308", NULL) == DBL_MIN - tiny);
#if defined(FE_UPWARD) && (!defined(__arm__) || __ARM_FP & 8) && (!defined(__riscv) || __riscv_flen >= 64)
    fesetround(FE_UPWARD);
    volatile double up = fma(above, above, 0x1p-200), whole = rint(above);
    fesetround(FE_TONEAREST);
    CHECK(up == 1 + 3 * DBL_EPSILON && whole == 2);
#endif
}

#ifndef FE_INVALID
#define FE_INVALID 0
#define FE_DIVBYZERO 0
#define FE_OVERFLOW 0
#endif

/* Each way that `math_errhandling` promises. */
#define REPORTS(call, error, exception) \
    do { \
        errno = 0; \
        feclearexcept(FE_ALL_EXCEPT); \
        volatile double result = call; \
        (void)result; \
        check(!(math_errhandling & MATH_ERRNO) || errno == error, #call " sets errno", __LINE__); \
        check(!(math_errhandling & MATH_ERREXCEPT) || fetestexcept(exception), #call " raises", __LINE__); \
    } while (0)

static void errors(void)
{
    volatile double one = 1;
    CHECK(math_errhandling & MATH_ERRNO);
    REPORTS(sqrt(-one), EDOM, FE_INVALID);
    REPORTS(sqrtf(-one), EDOM, FE_INVALID);
    REPORTS(log(-one), EDOM, FE_INVALID);
    REPORTS(log(one - 1), ERANGE, FE_DIVBYZERO);
    REPORTS(acos(2 * one), EDOM, FE_INVALID);
    REPORTS(fmod(one, 0), EDOM, FE_INVALID);
    REPORTS(exp(1000 * one), ERANGE, FE_OVERFLOW);
    REPORTS(expf(1000 * one), ERANGE, FE_OVERFLOW);
    REPORTS(pow(10 * one, 400), ERANGE, FE_OVERFLOW);
    REPORTS(pow(-one, .5), EDOM, FE_INVALID);
}

#define NEAR(value, expected) CHECK(fabs((double)(value) - (expected)) <= 4e-15 * fabs(expected))

static void approximate_functions(void)
{
    volatile double half = .5;
    NEAR(sin(half) + cos(half) + tan(half), 1.9033105903383662);
    NEAR(sin(2e22 * half), -0.8522008497671888);
    NEAR(asin(half) + acos(half) + atan2(half, -1), 4.248741371383884);
    NEAR(sinh(half) + cosh(half) + tanh(half), 2.110838427960138);
    NEAR(exp2(half) + expm1(half) + log1p(half), 2.468399941181388);
    NEAR(log2(half * 16) + log10(half * 200) + cbrt(half * 54) + hypot(half * 6, 4), 13.);
    NEAR(erf(half) + erfc(half), 1.);
    NEAR(tgamma(half * 10) + lgamma(half * 4), 24.);
    NEAR(expl(logl(half)) + powl(half, 2) + sinl(half) + hypotl(half * 6, 4), 6.229425538604203);
    double complex z = half * 6 + 4 * I;
    CHECK(cabs(z) == 5 && conj(z) * z == 25 && csqrt(z) == 2 + I);
    NEAR(cimag(cexp(clog(z))), 4.);
    NEAR(cimagl(cexpl(clogl(z))) + creall(csqrtl(z)) + cargl(z), 6.927295218001612);
}

int main(void)
{
    exact_functions();
    one_rounding();
    errors();
    approximate_functions();
    return OUTCOME;
}
