/* See processor.c. */
#include "arch/aarch64/assembly.inc"

begin sample_setjmp
    str x30, [sp, #-16]!
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset x30, 0
    bl _setjmp
.Lreturned:
    mov x0, sp
    adr x1, .Lreturned
    ldr x30, [sp], #16
    .cfi_def_cfa_offset 0
    .cfi_restore x30
    ret
finish sample_setjmp
