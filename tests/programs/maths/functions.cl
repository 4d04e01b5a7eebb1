/* Gives built-ins names that C can call. `check.c` holds them to the host's C library. */
#define REAL(name)                                                                                                     \
    double cl_##name(double x) { return name(x); }                                                                     \
    double cl_vector_##name(double x) { return name((double3)(1, 2, x)).z; }                                           \
    float cl_##name##f(float x) { return name(x); }
REAL(asin) REAL(atan) REAL(erf) REAL(expm1) REAL(sin) REAL(tan) REAL(tgamma)

float cl_lgammaf(float x) { return lgamma(x); }
float cl_erfcf(float x) { return erfc(x); }
float cl_rootnf(float x, int n) { return rootn(x, n); }
double cl_nextafter(double x, double y) { return nextafter(x, y); }
double cl_ldexp(double x, int n) { return ldexp(x, n); }
double cl_pow(double x, double y) { return pow(x, y); }
double cl_sine_of_sincos(double x) { double cosine; return sincos(x, &cosine); }

long cl_mad_sat(long a, long b, long c) { return mad_sat(a, b, c); }
int cl_int_mad_sat(int a, int b, int c) { return mad_sat(a, b, c); }
int cl_sub_sat(int a, int b) { return sub_sat(a, b); }
float cl_float_rtz(int x) { return convert_float_rtz(x); }
double cl_double_rtn(ulong x) { return convert_double2_rtn((ulong2)x).y; }
long cl_long_sat(float x) { return convert_long_sat(x); }
uint cl_uint_sat(double x) { return convert_uint2_sat_rte((double2)x).y; }

void cl_half_up(global half *to, float x) { vstore_half_rtp(x, 0, to); }
void cl_half_down(global half *to, double x) { vstore_half_rtn(x, 0, to); }
