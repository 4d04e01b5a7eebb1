
/* Saves and restores the shadow call stack's pointer around the functions above. */
#undef setjmp
#undef longjmp

#if defined(__aarch64__)
#define SAVE str x18, [x0, 312]
#define RESTORE ldr x18, [x0, 312]
#define JUMP b
#elif __riscv_xlen == 64
#define SAVE sd gp, 312(a0)
#define RESTORE ld gp, 312(a0)
#define JUMP tail
#else
#define SAVE sw gp, 312(a0)
#define RESTORE lw gp, 312(a0)
#define JUMP tail
#endif

	.text
	.globl setjmp, longjmp
	.type setjmp, %function
	.type longjmp, %function
setjmp:
	SAVE
	JUMP __setjmp_registers
	.size setjmp, . - setjmp
longjmp:
	RESTORE
	JUMP __longjmp_registers
	.size longjmp, . - longjmp
