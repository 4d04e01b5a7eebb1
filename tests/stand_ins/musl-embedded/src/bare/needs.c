/* The fork's assembly does not build for these cores without these options. */

#if !(__ARM_FP & 8) && !defined(WITHOUT_FPU)
#error "this core needs --quic-arm-nofp or --quic-aarch64-nofp"
#endif
#if defined(__arm__) && __ARM_ARCH_ISA_THUMB < 2 && !defined(WITHOUT_THUMB_2)
#error "this core needs --quic-arm-armv6m-armv5"
#endif
