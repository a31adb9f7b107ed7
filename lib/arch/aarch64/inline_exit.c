#include "arch/inline_exit.h"

#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

enum { MOVES_MOST = 8, NUMBER_REGISTER = 8, REGISTER_BITS = 31 };

#define SYSTEM_CALL 0xd4000001
#define NO_OPERATION 0xd503201f
#define JUMP 0x14000000

void inline_exit_entry(void); /* in inline_exit_entry.S */

/* mov w8 or x8, with an exit's number. */
static bool loads_exit_number(uint32_t instruction)
{
    const uint32_t load = 0x52800000 | NUMBER_REGISTER;
    instruction &= INT32_MAX;
    return instruction == (load | SYS_exit_group << 5) || instruction == (load | SYS_exit << 5);
}

/* Arithmetic, or a load of one register, that works anywhere and leaves the number alone. */
static bool is_plain_move(uint32_t instruction)
{
    bool has_constant =
        (instruction & 0x1c000000) == 0x10000000 && (instruction & 0x1f000000) != 0x10000000;
    bool has_registers = (instruction & 0x0e000000) == 0x0a000000;
    bool has_offset = (instruction & 0x3b000000) == 0x39000000;
    return instruction == NO_OPERATION || ((has_constant || has_registers || has_offset) &&
                                           (instruction & REGISTER_BITS) != NUMBER_REGISTER);
}

struct inline_exit inline_exit_find(uintptr_t start, uintptr_t end)
{
    const uint32_t *last = (const uint32_t *)(end & ~(uintptr_t)3);
    for (const uint32_t *load = (const uint32_t *)((start + 3) & ~(uintptr_t)3); load < last;
         load++) {
        if (!loads_exit_number(*load))
            continue;
        const uint32_t *call = load + 1;
        while (call < last && call < load + MOVES_MOST && is_plain_move(*call))
            call++;
        if (call < last && *call == SYSTEM_CALL)
            return (struct inline_exit){ (uintptr_t)load, (uintptr_t)(call + 1) };
    }
    return (struct inline_exit){ 0, 0 };
}

/* The call never returns, so x16 and x17 are free. */
void inline_exit_write_stub(struct inline_exit exit, uintptr_t stub)
{
    static const uint32_t leave[] = {
        0x58000071, /* ldr x17, the first word after these */
        0x58000090, /* ldr x16, the second */
        0xd61f0200, /* br x16 */
    };
    const uintptr_t words[] = { exit.end, (uintptr_t)inline_exit_entry };
    char *at = mempcpy((void *)stub, (void *)exit.start, exit.end - exit.start - sizeof(uint32_t));
    at = mempcpy(mempcpy(at, leave, sizeof leave), words, sizeof words);
    __builtin___clear_cache((char *)stub, at);
}

void inline_exit_write_jump(struct inline_exit exit, uintptr_t stub)
{
    uint32_t *first = (uint32_t *)exit.start;
    __atomic_store_n(first, JUMP | ((stub - exit.start) >> 2 & 0x03ffffff), __ATOMIC_RELAXED);
    __builtin___clear_cache((char *)first, (char *)(first + 1));
}
