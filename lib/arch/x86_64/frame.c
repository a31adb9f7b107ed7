#include "arch/frame.h"

enum {
    WIDE_PREFIX = 0x48, /* with three more bits: */
    PREFIX_EXTENDS_REGISTER = 0x04,
    PREFIX_EXTENDS_OTHER = 0x01,
    EXCHANGE = 0x87,
    STORE = 0x89,
    LOAD = 0x8b,
    LOAD_ADDRESS = 0x8d,
    EXCHANGE_WITH_RAX = 0x94,
    STACK_POINTER = 4,
    NEAR_FRAME_POINTER = 0x65, /* the operands of lea disp8(%rbp), %rsp */
    POP = 0x58,
    POP_PREFIX = 0x41,
};

static bool loads_stack_pointer(const uint8_t bytes[5])
{
    uint8_t prefix = bytes[0];
    uint8_t operands = bytes[2];
    bool as_register = !(prefix & PREFIX_EXTENDS_REGISTER) && (operands >> 3 & 7) == STACK_POINTER;
    bool as_other = !(prefix & PREFIX_EXTENDS_OTHER) && (operands & 0xc7) == (0xc0 | STACK_POINTER);
    bool ends_function =
        operands == NEAR_FRAME_POINTER && ((bytes[4] & 0xf8) == POP || bytes[4] == POP_PREFIX);
    switch (bytes[1]) {
    case EXCHANGE:
        return as_register || as_other;
    case STORE:
        return as_other;
    case LOAD:
        return as_register;
    case LOAD_ADDRESS:
        return as_register && !ends_function;
    default:
        return bytes[1] == EXCHANGE_WITH_RAX && !(prefix & PREFIX_EXTENDS_OTHER);
    }
}

bool code_may_load_stack_pointer(const uint8_t *code, size_t size)
{
    /* One in the last four bytes has no room for a call after it. */
    for (size_t at = 0; at + 5 <= size; at++)
        if ((code[at] & 0xf8) == WIDE_PREFIX && loads_stack_pointer(code + at))
            return true;
    return false;
}
