/* See call_on_stack.h. */
#include "arch/aarch64/assembly.inc"

begin call_on_stack
    spill xzr
    add x29, sp, #SPILL_BYTES - 16
    .cfi_def_cfa x29, 16
    mov x16, x0
    mov x0, x1
    mov x1, sp
    mov sp, x2
    blr x16
    /* Stale pointers here would reach the program's stack at its next spill. */
    mov x0, xzr
    clear_scratch_registers
    sub sp, x29, #SPILL_BYTES - 16
    .cfi_def_cfa sp, SPILL_BYTES
    ldr x29, [x29]
    return_from_spill
finish call_on_stack

begin call_with_spill
    spill xzr
    mov x16, x4
    mov x4, sp
    blr x16
    return_from_spill
finish call_with_spill
