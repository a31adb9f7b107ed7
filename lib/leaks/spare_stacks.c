#include "leaks/spare_stacks.h"

#include "arch/call_on_stack.h"
#include "leaks/guarded_mapping.h"
#include "os/metadata.h"
#include "os/signal_mask.h"

#define STACK_BYTES (64 * KIB)

struct spare_stack {
    struct range range;
    struct spare_stack *next;
    atomic_bool is_taken; /* guards the memory in `range`, and `spill` */
    uintptr_t spill;      /* where its user has left its own stack, or 0 */
};

static struct spare_stack *_Atomic stacks; /* only grows; publishes each */
static THREAD_LOCAL struct spare_stack *last_used;

static struct spare_stack *create_taken(void)
{
    struct spare_stack *stack = metadata_allocate(sizeof *stack);
    if (!stack)
        return NULL;
    uintptr_t bottom = guarded_mapping_create(STACK_BYTES);
    if (!bottom) {
        metadata_free(stack, sizeof *stack);
        return NULL;
    }
    stack->range = (struct range){ bottom, bottom + STACK_BYTES };
    stack->is_taken = true;
    while (!atomic_compare_exchange_weak(&stacks, &stack->next, stack))
        continue;
    return stack;
}

static bool try_to_take(struct spare_stack *stack)
{
    return !stack->is_taken && !atomic_exchange(&stack->is_taken, true);
}

/* It never waits: a thread in libunwind may need a lock of the loader's that this one holds. */
static struct spare_stack *take(void)
{
    if (last_used && try_to_take(last_used))
        return last_used;
    struct spare_stack *stack = stacks;
    while (stack && !try_to_take(stack))
        stack = stack->next;
    return last_used = stack ? stack : create_taken();
}

struct call {
    struct spare_stack *stack;
    void (*function)(void *context, uintptr_t spill);
    void *context;
};

static void note_spill_and_call(void *context, uintptr_t spill)
{
    const struct call *call = context;
    call->stack->spill = spill;
    call->function(call->context, spill);
}

bool spare_stacks_call(void (*function)(void *context, uintptr_t spill), void *context)
{
    uint64_t mask = signal_mask_block(PROGRAM_SIGNALS);
    struct spare_stack *stack = take();
    if (stack) {
        call_on_stack(note_spill_and_call, &(struct call){ stack, function, context },
                      (void *)stack->range.end);
        stack->spill = 0;
        atomic_store_explicit(&stack->is_taken, false, memory_order_release);
    }
    signal_mask_restore(mask);
    return stack;
}

void spare_stacks_visit(range_visitor *visit, void *context)
{
    for (const struct spare_stack *stack = stacks; stack; stack = stack->next)
        visit(stack->range, context);
}

const uintptr_t *spare_stacks_find_spill(uintptr_t stack_pointer)
{
    for (const struct spare_stack *stack = stacks; stack; stack = stack->next)
        if (stack_pointer > stack->range.start && stack_pointer <= stack->range.end)
            return &stack->spill;
    return NULL;
}
