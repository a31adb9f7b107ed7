/* Where the stubs of inline_exit.h lead. rax and rdi are the system call's, and rcx is the address
 * after it. The stack may be a goroutine's, with little room; or one that a thread which is ending
 * has already unmapped. */
#include <cet.h>
#include <sys/syscall.h>

#define STACK_BYTES 65536
#define READ_AND_WRITE 3
#define PRIVATE_AND_ANONYMOUS 0x22
#define RED_ZONE_BYTES 128

    .text
    .globl inline_exit_entry
    .hidden inline_exit_entry
    .type inline_exit_entry, @function
    .balign 16
inline_exit_entry:
    .cfi_startproc
    _CET_ENDBR
    movq %rcx, %xmm0
    movd %eax, %xmm1
    movd %edi, %xmm2
    cmp $SYS_exit_group, %eax
    je .Lending_process
    mov $SYS_gettid, %eax
    syscall
    mov %eax, %edx
    mov $SYS_getpid, %eax
    syscall
    cmp %eax, %edx
    jne .Lleave
.Lending_process:
    mov $SYS_mmap, %eax
    xor %edi, %edi
    mov $STACK_BYTES, %esi
    mov $READ_AND_WRITE, %edx
    mov $PRIVATE_AND_ANONYMOUS, %r10d
    mov $-1, %r8
    xor %r9d, %r9d
    syscall
    test %rax, %rax
    js .Lleave
    lea STACK_BYTES(%rax), %rdx
    punpckldq %xmm2, %xmm1
    movq %xmm1, %rsi
    lea inline_exit_reached(%rip), %rdi
    /* The child of a vfork must leave its parent's red zone alone. */
    sub $RED_ZONE_BYTES + 8, %rsp
    movq %xmm0, (%rsp)
    .cfi_def_cfa_offset RED_ZONE_BYTES + 8
    .cfi_offset %rip, -(RED_ZONE_BYTES + 8)
    call call_on_stack
.Lleave:
    movd %xmm1, %eax
    movd %xmm2, %edi
    syscall
    ud2
    .cfi_endproc
    .size inline_exit_entry, . - inline_exit_entry

    .hidden inline_exit_reached
    .section .note.GNU-stack, "", @progbits
