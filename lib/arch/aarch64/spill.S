/* See spill.h. */
#include "arch/aarch64/assembly.inc"

#define PC_RELATIVE_32_BITS 0x1b

begin spill_and_call
    .cfi_personality PC_RELATIVE_32_BITS, spill_frame_unwound
    spill x0
    mov x16, x1
    mov x1, sp
    blr x16
    return_from_spill
finish spill_and_call

    .hidden spill_frame_unwound
