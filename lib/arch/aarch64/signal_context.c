#include "arch/signal_context.h"

#include "arch/syscall.h"

#include <linux/futex.h>

#define SYSTEM_CALL_INSTRUCTION 0xd4000001

enum { MARKS = 4096, CALL_NUMBERS_MOST = 1024 };

/* A system call overwrites no register here but its result, so none is free to hold a mark. The
 * mark is a hash of them all instead. It may outlast the restart, but then matches only if a signal
 * lands on the brink of the very same call, which has been seen to wait and so must expect EINTR.
 * Each is written and read by one thread, and orders nothing. */
static uint32_t marks[MARKS];

/* A list of records, for NEON, SVE and SME. Long vectors overflow into a second list just after. */
size_t context_records_size(const ucontext_t *context)
{
    const unsigned char *records = context->uc_mcontext.__reserved;
    size_t size = 0;
    while (size + sizeof(struct extra_context) <= sizeof context->uc_mcontext.__reserved) {
        const struct extra_context *record = (const void *)(records + size);
        if (record->head.magic == EXTRA_MAGIC)
            return record->datap + record->size - (uintptr_t)records;
        if (record->head.size == 0)
            return size;
        size += record->head.size;
    }
    return sizeof context->uc_mcontext.__reserved;
}

/* The address may be unreadable, so the kernel compares: requeuing no waiters does nothing else. */
bool is_system_call_instruction(uintptr_t address)
{
    return raw_syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, address,
                       SYSTEM_CALL_INSTRUCTION) == 0;
}

static uint64_t hash_of(const ucontext_t *context)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    uint64_t hash = (context->uc_mcontext.pc * odd ^ context->uc_mcontext.sp) * odd;
    for (size_t i = 0; i < GENERAL_WORDS - 1; i++)
        hash = (hash ^ hash >> 32 ^ context->uc_mcontext.regs[i]) * odd;
    return hash;
}

static uint32_t *place_of(uint64_t hash)
{
    return &marks[(hash >> 32) % MARKS];
}

/* Never 0, and never the upper half of a heap pointer. */
static uint32_t mark_of(uint64_t hash)
{
    return (uint32_t)hash | 0xa0a0;
}

static bool may_be_at_call(const ucontext_t *context)
{
    return (unsigned long)context_call_number(context) < CALL_NUMBERS_MOST;
}

void restart_marks_add(const ucontext_t *context)
{
    if (!may_be_at_call(context))
        return;
    uint64_t hash = hash_of(context);
    __atomic_store_n(place_of(hash), mark_of(hash), __ATOMIC_RELAXED);
}

bool restart_marks_have(const ucontext_t *context)
{
    if (!may_be_at_call(context))
        return false;
    uint64_t hash = hash_of(context);
    return __atomic_load_n(place_of(hash), __ATOMIC_RELAXED) == mark_of(hash);
}
