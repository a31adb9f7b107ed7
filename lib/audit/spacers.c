#include "audit/spacers.h"

#include "heap/central.h"
#include "heap/size_class.h"

static const struct span *span_of(const struct block *block)
{
    return &heap.spans[span_number_at(block->range.start)];
}

static bool has_spacers(const struct block *block)
{
    return !block->large && block_capacity(block) == range_size(block->range);
}

static bool is_odd(const struct block *block)
{
    return (block->state - span_of(block)->states) % 2;
}

bool spacer_is_due(void *slot, struct block *spacer)
{
    return block_find((uintptr_t)slot, spacer) && has_spacers(spacer) && is_odd(spacer);
}

void spacer_make(const struct block *spacer)
{
    struct span *span = central_lock_span(span_number_at(spacer->range.start));
    STORE_RELAXED(*spacer->state, STATE_CONDEMNED);
    central_unlock_span(span);
}

/* Slots that fill a span to its end are even in number. */
bool spacer_follows(const struct block *block)
{
    return has_spacers(block) && !is_odd(block);
}

bool spacer_tells_of_end(const struct block *block)
{
    return spacer_follows(block) && !size_class_is_tight(span_of(block)->size_class);
}
