#include "mark/procedures.h"

#include "mark/helpers.h"

static struct marker *_Atomic caller; /* NULL outside a pause; other markers only compare it */
static atomic_bool is_in_debt;        /* any marker sets it, after it has marked the block */
static unsigned payments;             /* in this pause */

void procedures_enter_pause(struct marker *marker, bool inherits_marks)
{
    caller = marker;
    payments = 0;
    is_in_debt = inherits_marks;
}

void procedures_leave_pause(void)
{
    caller = NULL;
}

void procedures_meet(struct marker *marker, const struct block *block)
{
    if (marker != caller)
        is_in_debt = true;
    else if (!is_in_debt && *block->state == heap.marked)
        block->shape->procedure(block->shape, block->range);
}

static void call_in_span(const struct span *span)
{
    const struct shape *shape = shapes[span->shape];
    for (size_t slot = 0; (slot = bytes_find(span->states, slot, span->capacity, 0xff, heap.marked,
                                             true)) < span->capacity;
         slot++)
        shape->procedure(shape, span_slot_range(span, slot));
}

static void call_if_marked(struct large *block, void *unused)
{
    (void)unused;
    const struct shape *shape = shapes[block->shape];
    if (shape && shape->procedure && LOAD_RELAXED(block->state) == heap.marked)
        shape->procedure(shape, large_range(block));
}

bool procedures_pay(void)
{
    if (!caller || !shapes_have_procedures() || !atomic_exchange(&is_in_debt, false))
        return false;
    /* Each new debt of theirs would cost another pass. */
    if (payments++)
        helpers_dismiss();
    for (size_t number = 0, count = span_count(); number < count; number++) {
        const struct span *span = &heap.spans[number];
        if (span->scan == SCAN_SHAPE && span_summary(number) && shapes[span->shape]->procedure)
            call_in_span(span);
    }
    large_visit(BESOM_PLAIN, AGE_OLD, SIZE_MAX, call_if_marked, NULL);
    large_visit(BESOM_PLAIN, AGE_YOUNG, SIZE_MAX, call_if_marked, NULL);
    return true;
}
