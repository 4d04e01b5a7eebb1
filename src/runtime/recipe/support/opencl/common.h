/* Shared by the built-ins that libclc lacks. They are OpenCL C 2.0, which has the types of every version. */
#define BUILT_IN __attribute__((overloadable))
#define HELPER static __attribute__((overloadable))

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif

/* On NVIDIA's GPUs a private pointer and a generic one give a function the same name. */
#ifdef __NVPTX__
#define IF_PRIVATE_IS_DISTINCT(...)
#else
#define IF_PRIVATE_IS_DISTINCT(...) __VA_ARGS__
#endif
