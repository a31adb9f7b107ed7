/* The ways into and out of signal handlers. See signal_stubs.h and signal_context.h. */
#include "arch/signal_stubs.h"

#include <cet.h>
#include <sys/syscall.h>

    .text
    .globl signal_stubs
    .hidden signal_stubs
    .type signal_stubs, @function
    .balign SIGNAL_STUB_BYTES
signal_stubs:
    .cfi_startproc
    .set .Lindex, 0
    .rept SIGNAL_STUB_COUNT
    _CET_ENDBR
    mov $.Lindex, %ecx
    jmp .Lenter
    .balign SIGNAL_STUB_BYTES
    .set .Lindex, .Lindex + 1
    .endr
.Lenter:
    lea 8(%rsp), %r8 /* the kernel puts the context just above the return address */
    jmp signal_stub_entered
    .cfi_endproc
    .size signal_stubs, . - signal_stubs

/* Unwinders know a signal frame by these exact instructions, provided that no call frame
 * information covers them or the byte before. gdb also wants "sigaction" in the name. */
    nop
    .globl sigaction_restorer
    .hidden sigaction_restorer
    .type sigaction_restorer, @function
sigaction_restorer:
    movq $SYS_rt_sigreturn, %rax
    syscall
    .size sigaction_restorer, . - sigaction_restorer

    .section .note.GNU-stack, "", @progbits
