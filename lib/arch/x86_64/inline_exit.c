#include "arch/inline_exit.h"

#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    SEQUENCE_BYTES_MOST = 36,
    RAX = 0,
    NO_REGISTER = 16,

    PREFIX = 0x40, /* and the next fifteen, with these three bits */
    PREFIX_EXTENDS_BASE = 1,
    PREFIX_EXTENDS_REGISTER = 4,
    PREFIX_WIDENS = 8,

    XOR_TO_BASE = 0x31,
    XOR_TO_REGISTER = 0x33,
    WIDEN_TO_REGISTER = 0x63,
    MOVE_TO_BASE = 0x89,
    MOVE_TO_REGISTER = 0x8b,
    NO_OPERATION = 0x90,
    LOAD_CONSTANT = 0xb8, /* plus the register */
    LOAD_WIDE_CONSTANT = 0xc7,
    JUMP = 0xe9,
    JUMP_BYTES = 5,
};

static const uint8_t system_call[] = { 0x0f, 0x05 };

void inline_exit_entry(void); /* in inline_exit_entry.S */

/* One instruction. It sets `target` to `source`, or else to `constant`. */
struct move {
    size_t length; /* 0 for any instruction that is not such a move */
    unsigned target, source;
    uint32_t constant;
};

static struct move load_of(const uint8_t *constant, size_t length, unsigned target)
{
    struct move move = { length + sizeof move.constant, target, NO_REGISTER, 0 };
    memcpy(&move.constant, constant, sizeof move.constant);
    return move;
}

/* Of the operand byte and what follows it. An address that depends on the instruction's has none,
 * since the instruction is going to move. */
static size_t operand_length(const uint8_t *operand)
{
    unsigned mode = operand[0] >> 6;
    bool has_index = mode != 3 && (operand[0] & 7) == 4;
    if (mode == 0 && (operand[has_index] & 7) == 5)
        return 0;
    return 1U + has_index + (mode == 1 ? 1U : mode == 2 ? 4U : 0U);
}

static struct move decode_operands(const uint8_t *at, size_t length, unsigned prefix)
{
    size_t rest = operand_length(at + 1);
    unsigned named = (at[1] >> 3 & 7) + (prefix & PREFIX_EXTENDS_REGISTER ? 8U : 0U);
    unsigned base =
        at[1] >> 6 == 3 ? (at[1] & 7) + (prefix & PREFIX_EXTENDS_BASE ? 8U : 0U) : NO_REGISTER;
    length = rest ? length + rest : 0;
    switch (at[0]) {
    case MOVE_TO_BASE:
        return (struct move){ length, base, named, 0 };
    case MOVE_TO_REGISTER:
    case WIDEN_TO_REGISTER:
        return (struct move){ length, named, base, 0 };
    case XOR_TO_BASE:
        return (struct move){ length, base, NO_REGISTER, 0 };
    case XOR_TO_REGISTER:
        return (struct move){ length, named, NO_REGISTER, 0 };
    case LOAD_WIDE_CONSTANT:
        return base != NO_REGISTER && !named ? load_of(at + 2, length, base) : (struct move){ 0 };
    default:
        return (struct move){ 0 };
    }
}

/* It reads up to seven bytes. */
static struct move decode(const uint8_t *at)
{
    unsigned prefix = (*at & 0xf0) == PREFIX ? *at++ : 0;
    size_t length = prefix ? 2 : 1;
    if (*at == NO_OPERATION && !prefix)
        return (struct move){ 1, NO_REGISTER, NO_REGISTER, 0 };
    if ((*at & 0xf8) == LOAD_CONSTANT && !(prefix & PREFIX_WIDENS))
        return load_of(at + 1, length, (*at & 7) + (prefix & PREFIX_EXTENDS_BASE ? 8U : 0U));
    return decode_operands(at, length, prefix);
}

static bool is_exit(uint32_t number)
{
    return number == SYS_exit_group || number == SYS_exit;
}

/* Whether the bytes are moves that begin by loading an exit's number, and leave it in rax. */
static bool leads_to_exit(const uint8_t *at, const uint8_t *end)
{
    unsigned holders = 0; /* a bit for each register that has the number */
    do {
        struct move move = decode(at);
        bool holds = holders ? holders >> move.source & 1 : is_exit(move.constant);
        holders = (holders & ~(1U << move.target)) | (unsigned)holds << move.target;
        holders &= ~(1U << NO_REGISTER);
        at += move.length;
        if (!move.length || !holders)
            return false;
    } while (at < end);
    return at == end && holders & 1U << RAX;
}

/* A load that looks whole may be the rest of one with a prefix, which then decides. */
static const uint8_t *find_start(const uint8_t *first, const uint8_t *call)
{
    uint8_t copy[SEQUENCE_BYTES_MOST + 8] = { 0 };
    size_t size = call - first < SEQUENCE_BYTES_MOST ? (size_t)(call - first) : SEQUENCE_BYTES_MOST;
    memcpy(copy, call - size, size);
    for (size_t back = JUMP_BYTES; back <= size; back++) {
        const uint8_t *start = copy + size - back;
        bool may_have_prefix = back < size && (start[-1] & 0xf0) == PREFIX &&
                               start[-1] & (PREFIX_EXTENDS_BASE | PREFIX_WIDENS);
        if (!may_have_prefix && leads_to_exit(start, copy + size))
            return call - back;
    }
    return NULL;
}

struct inline_exit inline_exit_find(uintptr_t start, uintptr_t end)
{
    const uint8_t *first = (const uint8_t *)start;
    for (const uint8_t *last = first + 1;
         (uintptr_t)last < end && (last = memchr(last, system_call[1], end - (uintptr_t)last));
         last++) {
        const uint8_t *load = last[-1] == system_call[0] ? find_start(first, last - 1) : NULL;
        if (load)
            return (struct inline_exit){ (uintptr_t)load, (uintptr_t)last + 1 };
    }
    return (struct inline_exit){ 0, 0 };
}

static uint8_t *put_load(uint8_t *at, const char instruction[2], uintptr_t value)
{
    return mempcpy(mempcpy(at, instruction, 2), &value, sizeof value);
}

/* A system call overwrites rcx and r11 too. */
void inline_exit_write_stub(struct inline_exit exit, uintptr_t stub)
{
    static const uint8_t jump_to_r11[] = { 0x41, 0xff, 0xe3 };
    uint8_t *at =
        mempcpy((void *)stub, (void *)exit.start, exit.end - exit.start - sizeof system_call);
    at = put_load(at, "\x48\xb9", exit.end);                     /* movabs to rcx */
    at = put_load(at, "\x49\xbb", (uintptr_t)inline_exit_entry); /* movabs to r11 */
    memcpy(at, jump_to_r11, sizeof jump_to_r11);
}

void inline_exit_write_jump(struct inline_exit exit, uintptr_t stub)
{
    int32_t distance = (int32_t)(stub - (exit.start + JUMP_BYTES));
    *(uint8_t *)exit.start = JUMP;
    memcpy((void *)(exit.start + 1), &distance, sizeof distance);
}
