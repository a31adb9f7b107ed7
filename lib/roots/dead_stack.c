#include "roots/dead_stack.h"

#include "glibc/thread.h"
#include "os/unwind.h"

#include <sys/auxv.h>
#include <valgrind/valgrind.h>

enum {
    FRAMES_MOST = 256,
    ENTRY_CODE_BYTES_MOST = 64,
    /* A thread's descriptor lies at the top of its stack, at most above its thread-local variables.
     */
    THREAD_LOCAL_BYTES_MOST = 65536,
};

static atomic_bool trusted, distrusted; /* each is only ever set */

static struct unwind_memory unwinding; /* the pause's */

void dead_stacks_start_pause(void)
{
    unwinding = (struct unwind_memory){ 0 };
}

void dead_stacks_trust(void)
{
    glibc_thread_learn();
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
        result = unwind_step_recalling(&unwinding, frame, range_overlap(readable, mapping));
    return result == UNWIND_OUTERMOST;
}

/* The mapping may hold other stacks, guard pages and data too, so nothing above the descriptor is
 * read. Returns 0 if it is unknown. */
static uintptr_t find_stack_start(uintptr_t outermost, struct range mapping)
{
    uintptr_t end = size_min(mapping.end, outermost + THREAD_LOCAL_BYTES_MOST);
    struct glibc_thread thread;
    uintptr_t descriptor;
    for (uintptr_t at = align_up(outermost, GLIBC_THREAD_ALIGNMENT); at < end;
         at += GLIBC_THREAD_ALIGNMENT)
        if ((descriptor = glibc_thread_seen_at(at, (const uintptr_t *)at)))
            return glibc_thread_read(descriptor, mapping, &thread) ? thread.guard_start : 0;
    return 0;
}

static bool is_in_libc(uintptr_t instruction)
{
    return glibc_find_object(instruction).start == glibc_itself().start;
}

struct range dead_stack_of(struct frame frame, struct range mapping)
{
    struct range dead = { frame.live_from, frame.live_from };
    /* Valgrind saves a stopped thread's registers down there. */
    if (!trusted || distrusted || RUNNING_ON_VALGRIND || !reach_outermost(&frame, mapping))
        return dead;
    if (frame.instruction - getauxval(AT_ENTRY) < ENTRY_CODE_BYTES_MOST) {
        dead.start = mapping.start;
    } else if (is_in_libc(frame.instruction) && glibc_thread_is_understood()) {
        uintptr_t start = find_stack_start(frame.stack_pointer, mapping);
        dead.start = start && start < dead.end ? start : dead.end;
    }
    return dead;
}
