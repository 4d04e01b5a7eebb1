/* Functions of real numbers whose results libclc has wrong. `results.rs` takes libclc's away, or renames them. */
#include "common.h"
#include "vectors.h"

#ifdef cl_khr_fp16
#define HALF_BY_FLOAT(name) OF_ONE(name, half, half, name((float)a))
#else
#define HALF_BY_FLOAT(name)
#endif

#define KEEPS_SIGN_OF_ZERO(name)                                                                                       \
    BUILT_IN float __plain_##name(float);                                                                              \
    BUILT_IN double __plain_##name(double);                                                                            \
    OF_ONE(name, float, float, __plain_##name(a))                                                                      \
    OF_ONE(name, double, double, a == 0 ? a : __plain_##name(a))                                                       \
    HALF_BY_FLOAT(name)
KEEPS_SIGN_OF_ZERO(asin)
KEEPS_SIGN_OF_ZERO(asinpi)
KEEPS_SIGN_OF_ZERO(atan)
KEEPS_SIGN_OF_ZERO(atanpi)
KEEPS_SIGN_OF_ZERO(erf)
KEEPS_SIGN_OF_ZERO(expm1)
KEEPS_SIGN_OF_ZERO(sin)
KEEPS_SIGN_OF_ZERO(tan)

/* Gamma of a positive number, as two factors, since its reciprocal can be above zero where it overflows.
   `exp` magnifies the error of `lgamma`, so the two serve only between 1 and 2, where `lgamma` is small. */
HELPER double2 gamma_factors(double x) {
    if (x < 1)
        return (double2)(exp(lgamma(x + 1)), 1 / x);
    if (x < 24) {
        double product = 1;
        while (x >= 2)
            product *= --x;
        return (double2)(exp(lgamma(x)), product);
    }
    /* Stirling's series. */
    double r = 1 / (x * x), root = pow(x, (x - 0.5) / 2);
    double series = (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r * (1.0 / 1680 - r / 1188)))) / x;
    const double root_of_two_pi = 2.5066282746310005024;
    return (double2)(root_of_two_pi * exp(series) * exp(-x) * root, root);
}

HELPER double gamma(double x) {
    if (isnan(x) || fabs(x) < 0x1p-54)
        return 1 / x;
    if (x < 0 && x == floor(x))
        return NAN;
    /* Every result beyond 200 overflows or underflows, as that of 200 does. */
    double size = fmin(fabs(x), 200);
    double2 factors = gamma_factors(size);
    return x > 0 ? factors.x * factors.y : M_PI / (size * sinpi(x) * factors.x) / factors.y;
}
OF_ONE(tgamma, double, double, gamma(a))
OF_ONE(tgamma, float, float, gamma(a))
HALF_BY_FLOAT(tgamma)
