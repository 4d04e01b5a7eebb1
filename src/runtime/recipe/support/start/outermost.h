/* Tells a debugger that the function has no caller, so that a backtrace ends there. It adds no code. */
#if defined(__arm__)
#define END_BACKTRACE() __asm__ volatile(".cfi_undefined lr")
#elif defined(__aarch64__)
#define END_BACKTRACE() __asm__ volatile(".cfi_undefined x30")
#elif defined(__riscv)
#define END_BACKTRACE() __asm__ volatile(".cfi_undefined ra")
#else
#define END_BACKTRACE()
#endif
