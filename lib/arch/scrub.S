/* See scrub.h. */

    .text
    .globl scrub_and_return
    .hidden scrub_and_return
    .type scrub_and_return, @function
    .balign 16
scrub_and_return:
    .cfi_startproc
    mov %rdi, %rax
    lea -8(%rsp), %rdi /* aligned, as at any call */
    pxor %xmm0, %xmm0
    movq $0, (%rdi)
.Lline:
    sub $64, %rdi
    .irp offset, 0, 16, 32, 48
    movaps %xmm0, \offset(%rdi)
    .endr
    sub $64, %rsi
    ja .Lline
    .irp register, ecx, edx, edi, r8d, r9d, r10d, r11d
    xor %\register, %\register
    .endr
    ret
    .cfi_endproc
    .size scrub_and_return, . - scrub_and_return

    .globl call_with_clean_registers
    .hidden call_with_clean_registers
    .type call_with_clean_registers, @function
    .balign 16
call_with_clean_registers:
    .cfi_startproc
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\register, 0
    xor %\register, %\register
    .endr
    push $0
    .cfi_adjust_cfa_offset 8
    .irp register, ecx, r8d, r9d, r10d, r11d
    xor %\register, %\register
    .endr
    call *%rdx
    .irp register, rcx, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\register
    .endr
    ret
    .cfi_endproc
    .size call_with_clean_registers, . - call_with_clean_registers

    .section .note.GNU-stack, "", @progbits
