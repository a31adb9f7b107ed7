/* See spill.h. */
#include <cet.h>

#define PC_RELATIVE_32_BITS 0x1b

    .text
    .globl spill_and_call
    .hidden spill_and_call
    .type spill_and_call, @function
    .balign 16
spill_and_call:
    .cfi_startproc
    .cfi_personality PC_RELATIVE_32_BITS, spill_frame_unwound
    _CET_ENDBR
    .irp register, rbx, rbp, r12, r13, r14, r15, rdi
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %rsi, %rax
    mov %rsp, %rsi
    call *%rax
    add $56, %rsp
    .cfi_adjust_cfa_offset -56
    ret
    .cfi_endproc
    .size spill_and_call, . - spill_and_call

    .hidden spill_frame_unwound
    .section .note.GNU-stack, "", @progbits
