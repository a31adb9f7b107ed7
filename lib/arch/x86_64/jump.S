/* The body of every entry point that jump.h defines. The chooser's address is in r11. */
#include <cet.h>

    .text
    .globl jump_where_chosen
    .hidden jump_where_chosen
    .type jump_where_chosen, @function
    .balign 16
jump_where_chosen:
    .cfi_startproc
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %rsp, %rdi
    call *%r11
    mov %rax, %r11
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size jump_where_chosen, . - jump_where_chosen

    .section .note.GNU-stack, "", @progbits
