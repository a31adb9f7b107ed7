/* A filter jumps only forward, so one pass over it finds every instruction that a given call can
 * reach. The pass knows the call's number and architecture, and takes both ways at any other
 * test. */
#include "interpose/seccomp_filter.h"

#include "os/sandbox.h"

#include <linux/seccomp.h>
#include <string.h>

/* What the accumulator may hold on reaching an instruction. None of them means unreachable. */
enum { HOLDS_NUMBER = 1, HOLDS_ARCHITECTURE = 2, HOLDS_UNKNOWN = 4 };

struct walk {
    const struct sock_filter *code;
    uint32_t number;
    size_t length;
    uint8_t holds[BPF_MAXINSNS];
};

static void reach(struct walk *walk, size_t index, unsigned holds)
{
    if (index < walk->length)
        walk->holds[index] |= (uint8_t)holds;
}

/* The collector copes with the failure of any call but two. */
static bool is_harmless(const struct sock_filter *instruction, uint32_t number)
{
    uint32_t action = instruction->k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(instruction->code) == BPF_K &&
           (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
            (action == SECCOMP_RET_ERRNO && number != SYS_exit && number != SYS_gettid));
}

static bool test_passes(const struct sock_filter *instruction, uint32_t value)
{
    switch (BPF_OP(instruction->code)) {
    case BPF_JEQ:
        return value == instruction->k;
    case BPF_JGT:
        return value > instruction->k;
    case BPF_JGE:
        return value >= instruction->k;
    default:
        return value & instruction->k;
    }
}

static void follow_jump(struct walk *walk, size_t index, const struct sock_filter *instruction)
{
    unsigned holds = walk->holds[index];
    size_t taken = index + 1 + instruction->jt;
    size_t not_taken = index + 1 + instruction->jf;
    if (BPF_OP(instruction->code) == BPF_JA) {
        reach(walk, index + 1 + instruction->k, holds);
    } else if (BPF_SRC(instruction->code) == BPF_X || holds & HOLDS_UNKNOWN) {
        reach(walk, taken, holds);
        reach(walk, not_taken, holds);
    } else {
        reach(walk, test_passes(instruction, walk->number) ? taken : not_taken,
              holds & HOLDS_NUMBER);
        reach(walk, test_passes(instruction, SYSCALL_ARCHITECTURE) ? taken : not_taken,
              holds & HOLDS_ARCHITECTURE);
    }
}

static unsigned holds_after(const struct sock_filter *instruction, unsigned before)
{
    unsigned class = BPF_CLASS(instruction->code);
    bool loads_field = instruction->code == (BPF_LD | BPF_W | BPF_ABS);
    if (loads_field && instruction->k == offsetof(struct seccomp_data, nr))
        return HOLDS_NUMBER;
    if (loads_field && instruction->k == offsetof(struct seccomp_data, arch))
        return HOLDS_ARCHITECTURE;
    return class == BPF_LDX || class == BPF_ST || class == BPF_STX ? before : HOLDS_UNKNOWN;
}

static bool threatens(long number, void *context)
{
    struct walk *walk = context;
    walk->number = (uint32_t)number;
    memset(walk->holds, 0, walk->length);
    reach(walk, 0, HOLDS_UNKNOWN);
    for (size_t index = 0; index < walk->length; index++) {
        const struct sock_filter *instruction = &walk->code[index];
        if (!walk->holds[index])
            continue;
        if (BPF_CLASS(instruction->code) == BPF_JMP)
            follow_jump(walk, index, instruction);
        else if (BPF_CLASS(instruction->code) != BPF_RET)
            reach(walk, index + 1, holds_after(instruction, walk->holds[index]));
        else if (!is_harmless(instruction, walk->number))
            return true;
    }
    return false;
}

unsigned seccomp_filter_threats(const struct sock_filter *code, size_t length)
{
    if (length > BPF_MAXINSNS)
        return 0; /* the kernel refuses it */
    return sandbox_find_threatened(threatens, &(struct walk){ .code = code, .length = length });
}
