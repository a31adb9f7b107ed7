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

    .section .note.GNU-stack, "", @progbits
