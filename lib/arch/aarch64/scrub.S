/* See scrub.h. */
#include "arch/aarch64/assembly.inc"

/* A function has more registers to save here, so the same calls go about twice as deep. */
begin scrub_and_return
    mov x2, sp
    movi v0.2d, #0
.Llines:
    stp q0, q0, [x2, #-128]!
    .irp offset, 32, 64, 96
    stp q0, q0, [x2, #\offset]
    .endr
    subs x1, x1, #64
    b.hi .Llines
    clear_scratch_registers
    ret
finish scrub_and_return
