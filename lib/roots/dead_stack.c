#include "roots/dead_stack.h"

#include "arch/processor.h"
#include "roots/unwind.h"

#include <gnu/libc-version.h>
#include <sys/auxv.h>
#include <valgrind/valgrind.h>

enum {
    FRAMES_MOST = 256,
    ENTRY_CODE_BYTES_MOST = 64,
    /* A thread's descriptor lies at the top of its stack, above its thread-local variables. */
    THREAD_LOCAL_BYTES_MOST = 65536,
    DESCRIPTOR_BYTES_MOST = 4096,
    DESCRIPTOR_ALIGNMENT = 64,
};

static atomic_bool trusted, distrusted; /* each is only ever set */

void dead_stacks_trust(void)
{
    trusted = true;
}

void dead_stacks_distrust(void)
{
    if (!distrusted)
        distrusted = true;
}

static bool reach_outermost(struct frame *frame, struct range mapping)
{
    struct range readable = { frame->live_from, mapping.end };
    enum unwind_result result = UNWIND_STEPPED;
    for (int count = 0; count < FRAMES_MOST && result == UNWIND_STEPPED; count++)
        result = unwind_step(frame, range_overlap(readable, mapping));
    return result == UNWIND_OUTERMOST;
}

/* By the ABI, its first and third words point to itself. */
static uintptr_t find_descriptor(uintptr_t outermost, struct range mapping)
{
    uintptr_t end = size_min(mapping.end, outermost + THREAD_LOCAL_BYTES_MOST);
    for (uintptr_t at = align_up(outermost, DESCRIPTOR_ALIGNMENT); at < end;
         at += DESCRIPTOR_ALIGNMENT)
        if (((const uintptr_t *)at)[0] == at && ((const uintptr_t *)at)[2] == at)
            return at;
    return 0;
}

/* The stack may share its mapping with other data. The descriptor holds its start and size, at an
 * offset that depends on the version of glibc. Returns 0 unless exactly one pair of words fits. */
uintptr_t stack_start_of(uintptr_t descriptor, uintptr_t live_from, struct range mapping)
{
    struct range top = { descriptor + 1, descriptor + DESCRIPTOR_BYTES_MOST };
    const uintptr_t *end = (const uintptr_t *)size_min(top.end, mapping.end);
    uintptr_t start = 0;
    for (const uintptr_t *pair = (const uintptr_t *)descriptor; pair + 1 < end; pair++) {
        bool fits = pair[0] > pair[1] && pair[1] >= PAGE_BYTES && pair[0] < live_from &&
                    range_contains(top, pair[0] + pair[1]);
        if (fits && start)
            return 0;
        if (fits)
            start = pair[0];
    }
    return start;
}

struct range dead_stack_of(struct frame frame, struct range mapping)
{
    struct range dead = { frame.live_from, frame.live_from };
    /* Valgrind saves a stopped thread's registers down there. */
    if (!trusted || distrusted || RUNNING_ON_VALGRIND || !reach_outermost(&frame, mapping))
        return dead;
    if (frame.instruction - getauxval(AT_ENTRY) < ENTRY_CODE_BYTES_MOST) {
        dead.start = mapping.start;
    } else if (unwind_object_of(frame.instruction) ==
               unwind_object_of((uintptr_t)gnu_get_libc_version())) {
        uintptr_t descriptor = find_descriptor(frame.stack_pointer, mapping);
        uintptr_t start = descriptor ? stack_start_of(descriptor, dead.end, mapping) : 0;
        dead.start = start ? size_max(start, mapping.start) : dead.end;
    }
    return dead;
}
