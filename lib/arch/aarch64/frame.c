#include "arch/frame.h"

#include <string.h>

enum { STACK_POINTER = 31, FRAME_POINTER = 29, REGISTER_BITS = 31, SOURCE_SHIFT = 5 };

static bool matches(uint32_t instruction, uint32_t bits, uint32_t value)
{
    return (instruction & bits) == value;
}

/* Only these three kinds can name the stack pointer as their target, and `mov` is the first. An
 * epilogue moves it to the frame pointer, or below that to the saved registers. */
static bool loads_stack_pointer(uint32_t instruction)
{
    bool adds_constant = matches(instruction, 0xbf800000, 0x91000000);
    bool adds_register = matches(instruction, 0xbfe00000, 0x8b200000);
    bool masks = matches(instruction, 0x9f800000, 0x92000000) &&
                 !matches(instruction, 0x60000000, 0x60000000);
    bool moves_or_subtracts = instruction & 0x40000000 || matches(instruction, 0x003ffc00, 0);
    unsigned source = instruction >> SOURCE_SHIFT & REGISTER_BITS;
    if ((instruction & REGISTER_BITS) != STACK_POINTER)
        return false;
    if (adds_constant && source == FRAME_POINTER && moves_or_subtracts)
        return false;
    return masks || ((adds_constant || adds_register) && source != STACK_POINTER);
}

bool code_may_load_stack_pointer(const uint8_t *code, size_t size)
{
    uint32_t instruction;
    for (size_t at = 0; at + sizeof instruction <= size; at += sizeof instruction) {
        memcpy(&instruction, code + at, sizeof instruction);
        if (loads_stack_pointer(instruction))
            return true;
    }
    return false;
}
