/* What the assembly files share. */

#define LANDING_PAD hint #34
#define SPILL_BYTES 176

.macro begin name
    .text
    .globl \name
    .hidden \name
    .type \name, %function
    .balign 16
\name:
    .cfi_startproc
    LANDING_PAD
.endm

.macro finish name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro save first, second, offset
    stp \first, \second, [sp, #\offset]
    .cfi_rel_offset \first, \offset
    .cfi_rel_offset \second, \offset + 8
.endm

/* Pushes `extra` and the registers that a call preserves. A compiler may park pointers in d8 to
 * d15. See frame.h. */
.macro spill extra
    stp \extra, xzr, [sp, #-SPILL_BYTES]!
    .cfi_adjust_cfa_offset SPILL_BYTES
    save d8, d9, 16
    save d10, d11, 32
    save d12, d13, 48
    save d14, d15, 64
    save x19, x20, 80
    save x21, x22, 96
    save x23, x24, 112
    save x25, x26, 128
    save x27, x28, 144
    save x29, x30, 160
.endm

/* The pushed words are only copies: none but the return address is read again. */
.macro return_from_spill
    ldr x30, [sp, #SPILL_BYTES - 8]
    add sp, sp, #SPILL_BYTES
    .cfi_def_cfa_offset 0
    .irp register, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, x29, x30, d8, d9, d10, d11, d12, d13, d14, d15
    .cfi_restore \register
    .endr
    ret
.endm

/* All but x0. */
.macro clear_scratch_registers
    .irp number, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
    mov x\number, xzr
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    movi d\number, #0
    .endr
.endm

    .section .note.GNU-stack, "", %progbits

/* Unless every object says that it has landing pads, the library is not protected by them. */
#ifdef __ARM_FEATURE_BTI_DEFAULT
    .section .note.gnu.property, "a"
    .balign 8
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000000, 4, 1, 0
#endif
