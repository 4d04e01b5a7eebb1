# Turns a linker script for lld into one for GNU ld, which takes only a constant as a section's alignment.
s/^\([[:space:]]*\.tdata :\) *ALIGN([^{/]*)/\1/
# picolibc has the other linker's lines in comments, and gives GNU ld a segment for the initial values.
/\/\* For ld\.bfd:/ {
    :more
    /\*\//! { N; b more }
    s,/\* For ld\.bfd:\(.*\)\*/,\1,
}
s/^\ttls PT_TLS;/\ttls_init PT_TLS;\n&/
s/:tls :ram_init/:tls_init :ram_init/
# The unwind table of newlib's setjmp names a routine of the unwinder, which C programs lack. Only lld lets that pass.
/^SECTIONS$/,/^{$/ s,^{$,&\n    /DISCARD/ : { *libc_a-setjmp.o(.ARM.exidx*) },
