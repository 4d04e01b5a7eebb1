/*
 * The exception handlers of 32-bit Arm that the vector table names.
 *
 * Each is weak, so a program can have its own. It jumps to the handler with the CMSIS name, if the program has that,
 * with the stack and the link register as they were. Otherwise it ignores the exception, or treats it as a fault.
 */

#include "trap.h"

    .syntax unified
    .section .text.__crosskiln_handlers, "ax", %progbits

.macro function name
    .type \name, %function
\name:
.endm

#if __ARM_ARCH_PROFILE == 'M'

/* Does nothing if the function is weak and undefined. */
.macro jump function
#if __ARM_ARCH >= 7
    /* The linker turns a branch to an undefined weak symbol into a step to the next instruction. */
    b.w \function
#else
    /* Armv6-M has no long branch, and its code may be unreadable as data. The core has saved r3. */
    movs r3, :upper8_15:\function
    .irp part, upper0_7, lower8_15, lower0_7
    lsls r3, #8
    adds r3, :\part:\function
    .endr
    beq 1f
    bx r3
1:
#endif
.endm

.macro handler name, cmsis_name
    .weak \name, \cmsis_name
    function \name
    jump \cmsis_name
.endm

    handler arm_nmi_isr, NMI_Handler
    bx lr
    handler arm_svc_isr, SVC_Handler
    bx lr
    handler arm_pendsv_isr, PendSV_Handler
    bx lr
    handler arm_systick_isr, SysTick_Handler
    bx lr
#if __ARM_ARCH_ISA_THUMB >= 2
    handler arm_debugmon_isr, DebugMon_Handler
    bx lr
    handler arm_memmanage_isr, MemManage_Handler
    b .Lfault
    handler arm_busfault_isr, BusFault_Handler
    b .Lfault
    handler arm_usagefault_isr, UsageFault_Handler
    b .Lfault
    handler arm_securefault_isr, SecureFault_Handler
    b .Lfault
#endif
    handler arm_hardfault_isr, HardFault_Handler
.Lfault:
#if defined(REPORTS_FAULTS)
    jump __crosskiln_trap
#else
    b .
#endif

#else

/* The state of the vector table, since a linker's veneer between the two would overwrite ip. */
#if defined(FOR_PICOLIBC) && defined(__thumb2__) && __ARM_ARCH_PROFILE != 'A'
    .thumb
#else
    .arm
#endif
    .balign 4

/* Popping the address reaches a handler in either state, and changes no register. */
.macro handler name, cmsis_name
    .weak \name, \cmsis_name
    function \name
    push {r0, r1}
    ldr r0, =\cmsis_name
    str r0, [sp, #4]
    cmp r0, #0
    beq 1f
    pop {r0, pc}
1:  pop {r0, r1}
.endm

.macro no_handler_for_interrupt
#if defined(REPORTS_FAULTS)
    sub r0, lr, #4
    ldr r1, =UNNUMBERED
    b __crosskiln_trap
#else
    subs pc, lr, #4
#endif
.endm

    handler arm_irq_vector, IRQ_Handler
    no_handler_for_interrupt
    handler arm_fiq_vector, FIQ_Handler
    no_handler_for_interrupt
    handler arm_svc_vector, SVC_Handler
    b .

    /* The link register is past the instruction by an amount that depends on the exception, and here on the state. */
    handler arm_undef_vector, Undef_Handler
    mrs r0, spsr
    tst r0, #0x20
    ite eq
    subeq r0, lr, #4
    subne r0, lr, #2
    b .Lfault
    handler arm_prefetch_abort_vector, PAbt_Handler
    sub r0, lr, #4
    b .Lfault
    handler arm_data_abort_vector, DAbt_Handler
    sub r0, lr, #8
.Lfault:
#if defined(REPORTS_FAULTS)
    ldr r1, =NO_INTERRUPT
    b __crosskiln_trap
#else
    b .
#endif
    .ltorg

#endif
