/* crosskiln: these macros describe the stack at each call to a debugger. They add no code. */
.cfi_sections .debug_frame

.macro note_push registers:vararg
    .set .Lpushed, 0
    .set .Llocals, 0
    .irp register, \registers
    .set .Lslot_\register, .Lpushed
    .set .Lpushed, .Lpushed + 4
    .endr
.endm

.macro note_locals size
    .set .Llocals, \size
.endm

.macro describe_frame
    .cfi_startproc
    .cfi_def_cfa_offset .Lpushed + .Llocals
    .irp register, r4, r5, r6, r7, lr
    .ifdef .Lslot_\register
    .cfi_offset \register, .Lslot_\register - .Lpushed
    .endif
    .endr
.endm

