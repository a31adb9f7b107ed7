/* See call_on_stack.h, and frame.h for the layout of the pushed words. */

.macro begin name
    .globl \name
    .hidden \name
    .type \name, @function
    .balign 16
\name:
    .cfi_startproc
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\register, 0
    .endr
    push $0
    .cfi_adjust_cfa_offset 8
.endm

.macro finish name
    add $56, %rsp
    .cfi_adjust_cfa_offset -56
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
begin call_on_stack
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rsp, %rsi
    mov %rdx, %rsp
    call *%rax
    /* Stale pointers here would reach the program's stack at its next spill. */
    .irp register, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d
    xor %\register, %\register
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    pxor %xmm\number, %xmm\number
    .endr
    mov %rbp, %rsp
    .cfi_def_cfa_register %rsp
    mov 40(%rsp), %rbp
finish call_on_stack

begin call_with_spill
    mov %r8, %rax
    mov %rsp, %r8
    call *%rax
finish call_with_spill

    .section .note.GNU-stack, "", @progbits
