/* Where the stubs of inline_exit.h lead. x8 and x0 are the system call's, and x17 is the address
 * after it. The stack may be a goroutine's, with little room; or one that a thread which is ending
 * has already unmapped. */
#include "arch/aarch64/assembly.inc"

#include <sys/syscall.h>

#define STACK_BYTES 65536
#define READ_AND_WRITE 3
#define PRIVATE_AND_ANONYMOUS 0x22

.macro system_call number
    mov x8, #\number
    svc #0
.endm

begin inline_exit_entry
    mov w9, w8
    bfi x9, x0, #32, #32
    cmp w9, #SYS_exit_group
    b.eq .Lending_process
    system_call SYS_gettid
    mov x1, x0
    system_call SYS_getpid
    cmp x0, x1
    b.ne .Lleave
.Lending_process:
    mov x0, xzr
    mov x1, #STACK_BYTES
    mov x2, #READ_AND_WRITE
    mov x3, #PRIVATE_AND_ANONYMOUS
    mov x4, #-1
    mov x5, xzr
    system_call SYS_mmap
    tbnz x0, #63, .Lleave
    add x2, x0, #STACK_BYTES
    mov x1, x9
    adrp x0, inline_exit_reached
    add x0, x0, :lo12:inline_exit_reached
    mov x30, x17
    b call_on_stack
.Lleave:
    mov w8, w9
    lsr x0, x9, #32
    svc #0
    udf #0
finish inline_exit_entry

    .hidden inline_exit_reached
