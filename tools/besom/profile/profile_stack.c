#include "profile/profile_stack.h"

#include "support/support.h"

/* __libc_start_main and __libc_start_call_main, or clone and start_thread. */
enum { STARTING_FRAMES_MOST = 2 };

static bool is_libc(const char *module)
{
    return module && starts_with(basename(module), "libc.so");
}

/* A stack that was cut short has lost them already. */
static size_t count_past_start(const struct profile_calls *stack)
{
    size_t count = stack->count;
    if (count < 2 || count == SNAPSHOT_FRAMES_MOST || !stack->modules[count - 1])
        return count;
    size_t outermost = is_libc(stack->modules[count - 1]) ? count : count - 1; /* past _start */
    size_t end = outermost;
    while (end && outermost - end < STARTING_FRAMES_MOST && is_libc(stack->modules[end - 1]))
        end--;
    return end && end < outermost ? end : count;
}

const struct call_stack *profile_stack_named(struct call_stacks *names,
                                             const struct profile_calls *stack)
{
    return call_stacks_find(names, stack->count ? stack->allocator : NULL, stack->calls,
                            count_past_start(stack));
}
