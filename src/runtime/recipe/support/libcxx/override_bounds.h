
/* The linker marks the ends only of a section whose name is an identifier. All that lies in this one is in one file. */
#if !defined(__cpp_exceptions) && !defined(MARKS_OVERRIDE_SECTION)
#define MARKS_OVERRIDE_SECTION
__asm__(".pushsection .text.operator_new, \"ax\", %progbits\n"
        "__start___lcxx_override: .subsection 1\n"
        "__stop___lcxx_override: .popsection");
#endif
