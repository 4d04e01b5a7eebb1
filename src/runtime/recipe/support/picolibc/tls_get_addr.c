
/* What -fPIC code calls under the dynamic TLS models. A static image is one module, so only the offset matters. */
void *__tls_get_addr(const unsigned long *index);

__attribute__((weak)) void *__tls_get_addr(const unsigned long *index)
{
#if defined(__riscv)
    /* The ABI biases offsets, so that more of them fit in an instruction. */
    return (char *)__builtin_thread_pointer() + 0x800 + index[1];
#else
    extern char __arm32_tls_tcb_offset;
    return (char *)__builtin_thread_pointer() + (unsigned long)&__arm32_tls_tcb_offset + index[1];
#endif
}
