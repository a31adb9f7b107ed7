/* The body of every entry point that jump.h defines. The chooser's address is in x9. */
#include "arch/aarch64/assembly.inc"

begin jump_where_chosen
    stp x0, x1, [sp, #-80]!
    .cfi_adjust_cfa_offset 80
    stp x2, x3, [sp, #16]
    stp x4, x5, [sp, #32]
    stp x6, x7, [sp, #48]
    save x29, x30, 64
    add x29, sp, #64
    mov x0, sp
    blr x9
    mov x16, x0 /* a landing pad for calls accepts a jump only through x16 or x17 */
    ldp x2, x3, [sp, #16]
    ldp x4, x5, [sp, #32]
    ldp x6, x7, [sp, #48]
    ldp x29, x30, [sp, #64]
    ldp x0, x1, [sp], #80
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    br x16
finish jump_where_chosen
