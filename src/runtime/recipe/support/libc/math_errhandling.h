
/* With a single-precision FPU, `double` is computed in software and raises no exceptions. */
#if (defined(__arm__) && defined(__ARM_FP) && !(__ARM_FP & 8)) || (defined(__riscv_flen) && __riscv_flen < 64) || \
    (defined(__riscv_zfinx) && !defined(__riscv_zdinx))
#undef _MATH_ERRHANDLING_ERREXCEPT
#define _MATH_ERRHANDLING_ERREXCEPT 0
#endif
