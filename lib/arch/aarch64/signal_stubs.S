/* The ways into and out of signal handlers. See signal_stubs.h and signal_context.h. */
#include "arch/aarch64/assembly.inc"
#include "arch/signal_stubs.h"

#include <sys/syscall.h>

#define SIGINFO_BYTES 128

    .text
    .globl signal_stubs
    .hidden signal_stubs
    .type signal_stubs, %function
    .balign SIGNAL_STUB_BYTES
signal_stubs:
    .cfi_startproc
    .set .Lindex, 0
    .rept SIGNAL_STUB_COUNT
    LANDING_PAD
    mov w3, #.Lindex
    b .Lenter
    .balign SIGNAL_STUB_BYTES
    .set .Lindex, .Lindex + 1
    .endr
/* The kernel puts the siginfo and then the context at the stack pointer, but passes them only for
 * SA_SIGINFO. It has made this call if that is to return to the instructions of a restorer. */
.Lenter:
    add x4, sp, #SIGINFO_BYTES
    cmp x2, x4
    b.eq .Lentered
    ldr x5, [x30]
    ldr x6, .Lrestorer_code
    cmp x5, x6
    b.ne .Lentered
    mov x1, sp
    mov x2, x4
.Lentered:
    b signal_stub_entered
finish signal_stubs

/* Unwinders know a signal frame by these exact instructions, provided that no call frame
 * information covers them or the one before. gdb also wants "sigaction" in the name. */
    nop
    .globl sigaction_restorer
    .hidden sigaction_restorer
    .type sigaction_restorer, %function
sigaction_restorer:
.Lrestorer_code:
    mov x8, #SYS_rt_sigreturn
    svc #0
    .size sigaction_restorer, . - sigaction_restorer
