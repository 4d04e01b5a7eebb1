/*
 * Where a semihosted program goes on a fault, or on an interrupt that it has no handler for.
 *
 * `__crosskiln_trap` saves the registers, and calls `__crosskiln_report` on a stack of its own: the program's may be
 * the cause, and the backtrace needs it as it is. The frame information lets a debugger unwind into the program.
 */

#include "trap.h"

#define WORD __SIZEOF_POINTER__

    .section .bss.__crosskiln_registers, "aw", %nobits
    .balign 16
    .space 256 * WORD
registers:
    .space (SLOTS + 1) * WORD

    .cfi_sections .debug_frame
    .section .text.__crosskiln_trap, "ax", %progbits
    .balign 4
    .globl __crosskiln_trap
    .type __crosskiln_trap, %function

.macro saved numbers:vararg
    .irp number, \numbers
    .cfi_offset \number, \number * WORD
    .endr
.endm

/* A debugger looks up the byte before a return address, so it gets an address past the instruction's start. */
.macro returns_by_last_slot column
    .cfi_return_column \column
    .cfi_offset \column, SLOTS * WORD
.endm

#if defined(__arm__) && __ARM_ARCH_PROFILE == 'M'

    .syntax unified
/* The core has put r0 to r3, r12, lr and pc on the stack. */
__crosskiln_trap:
    .cfi_startproc
#if __ARM_ARCH >= 7
    movw r0, :lower16:registers
    movt r0, :upper16:registers
#else
    movs r0, :upper8_15:registers
    .irp part, upper0_7, lower8_15, lower0_7
    lsls r0, #8
    adds r0, :\part:registers
    .endr
#endif
    .irp number, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14
    mov r1, r\number
    str r1, [r0, #\number * WORD]
    .endr
    mrs r1, psp
    str r1, [r0, #PSP_SLOT * WORD]
#if __ARM_ARCH >= 8
    movs r1, #0
    msr msplim, r1
#endif
    mov sp, r0
    saved 4, 5, 6, 7, 8, 9, 10, 11, 13, 14
    /* The core's own exceptions are the first sixteen. */
    mrs r1, ipsr
    subs r1, #16
    bl __crosskiln_report
    .cfi_endproc

/* The rest of the vector table. The linker script puts it right after the core's entries. */
    .pushsection .init.device_vectors, "a", %progbits
    .balign 4
    .altmacro
.macro vector number
    .weak Interrupt\number\()_Handler
    .thumb_set Interrupt\number\()_Handler, __crosskiln_trap
    .word Interrupt\number\()_Handler
.endm
    .set .Lnumber, 0
#if __ARM_ARCH >= 7
    .rept 240
#else
    .rept 32
#endif
    vector %.Lnumber
    .set .Lnumber, .Lnumber + 1
    .endr
    .popsection

#elif defined(__arm__)

    .syntax unified
    .arm
/* r0 is the instruction's address, and r1 the interrupt's number. */
__crosskiln_trap:
    .cfi_startproc
    ldr r2, =registers
    mrs r3, spsr
    tst r3, #0x20
    orrne r0, r0, #1
    str r0, [r2, #PC_SLOT * WORD]
    addne r0, r0, #2
    addeq r0, r0, #4
    str r0, [r2, #SLOTS * WORD]
    /* To the mode that was interrupted. System mode has the registers of User mode. */
    ands r3, r3, #15
    moveq r3, #15
    orr r3, r3, #0xd0
    msr cpsr_c, r3
    stm r2, {r0-r12}
    str sp, [r2, #13 * WORD]
    str lr, [r2, #14 * WORD]
    msr cpsr_c, #0xd3
    mov sp, r2
    saved 4, 5, 6, 7, 8, 9, 10, 11, 13, 14
    .irp number, 0, 1, 2, 3, 12
    .cfi_undefined \number
    .endr
    returns_by_last_slot 15
    mov r0, r2
    bl __crosskiln_report
    .cfi_endproc
    .ltorg

#elif defined(__aarch64__)

#define KEPT 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30

/* x17 is the interrupt's number. */
__crosskiln_trap:
    .cfi_startproc
    adrp x16, registers
    add x16, x16, :lo12:registers
    .irp number, KEPT
    str x\number, [x16, #\number * WORD]
    .endr
    mov x0, sp
    mrs x1, spsr_el1
    tbnz x1, #0, 1f
    mrs x0, sp_el0
1:  mrs x1, elr_el1
    stp x0, x1, [x16, #31 * WORD]
    add x1, x1, #4
    str x1, [x16, #SLOTS * WORD]
    mov sp, x16
    saved KEPT, 31
    .cfi_undefined 16
    .cfi_undefined 17
    returns_by_last_slot 32
    mov x0, x16
    mov x1, x17
    bl __crosskiln_report
    .cfi_endproc

.macro handler kind, interrupt
    .weak aarch64_\kind\()_vector
aarch64_\kind\()_vector:
    mov x17, #\interrupt
    b __crosskiln_trap
.endm

    handler sync, NO_INTERRUPT
    handler serror, NO_INTERRUPT
    handler irq, UNNUMBERED
    handler fiq, UNNUMBERED

#elif defined(__riscv)

#if __riscv_xlen == 64
#define STORE sd
#else
#define STORE sw
#endif
#if defined(__riscv_32e) || defined(__riscv_64e)
#define KEPT 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#else
#define KEPT 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#endif

    .option norelax
    .option arch, +zicsr
__crosskiln_trap:
    .cfi_startproc
    csrw mscratch, sp
    lla sp, registers
    .irp number, KEPT
    STORE x\number, \number * WORD(sp)
    .endr
    csrr a0, mscratch
    STORE a0, 2 * WORD(sp)
    csrr a0, mepc
    STORE a0, PC_SLOT * WORD(sp)
    addi a0, a0, 2
    STORE a0, SLOTS * WORD(sp)
    saved KEPT, 2
    returns_by_last_slot 64
    /* The highest bit of the cause marks an interrupt. */
    li a1, NO_INTERRUPT
    csrr a0, mcause
    bgez a0, 1f
    andi a1, a0, 0x7ff
1:  mv a0, sp
    call __crosskiln_report
    .cfi_endproc

#endif

    .size __crosskiln_trap, . - __crosskiln_trap
