#include "heap/direction.h"

enum { SAMPLED_SLOTS = 16, SAMPLED_WORDS = 6, NEAR_BYTES = 4096 };

static bool descends[TIGHT_CLASS_COUNT]; /* each guarded by its class's lock */

/* Their owners may be writing them, which can only spoil a guess. */
static bool pointers_lead_downward(const struct span *span, size_t end)
{
    size_t words = size_min(span->slot_size / sizeof(uintptr_t), SAMPLED_WORDS);
    size_t down = 0;
    size_t up = 0;
    for (size_t slot = end - SAMPLED_SLOTS; slot < end; slot++) {
        struct range block = span_slot_range(span, slot);
        for (size_t i = 0; i < words; i++) {
            uintptr_t word = LOAD_RELAXED(((const uintptr_t *)block.start)[i]);
            down += block.start - 1 - word < NEAR_BYTES;
            up += word - block.end < NEAR_BYTES;
        }
    }
    return down >= SAMPLED_SLOTS / 4 && down > 2 * up;
}

bool direction_descends(struct span *span, size_t first)
{
    if (!size_class_is_tight(span->size_class))
        return false;
    bool *class_descends = &descends[span->size_class - FIRST_TIGHT_CLASS];
    /* Blocks that a sweep or free has left are in no order. */
    bool follows_run = first == span->last_claim_end && first >= SAMPLED_SLOTS;
    if (follows_run && !span->flags && pointers_lead_downward(span, first))
        *class_descends = !span->descends;
    span->descends = *class_descends;
    return span->descends;
}
