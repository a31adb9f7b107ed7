#include "heap/span.h"

#include "arch/bytes.h"
#include "arch/processor.h"
#include "heap/span_pool.h"
#include "os/metadata.h"
#include "os/region.h"

#include <string.h>
#include <valgrind/memcheck.h>

enum { STATES_SWEPT_AWAY = STATES_COLLECTABLE | STATE_QUARANTINED };

/* Free runs are found in masks of this many slots: a search by bytes mispredicts at each run. */
enum { WINDOW_SLOTS = 64 };

/* Room for the free state past the last slot, and for a window that starts there. */
static size_t states_size(size_t capacity)
{
    return capacity + WINDOW_SLOTS;
}

static unsigned lasting_summary(const struct span *span)
{
    return 1U << span->kind | (size_class_is_tight(span->size_class) ? SUMMARY_TIGHT : 0);
}

struct span *span_create(unsigned size_class)
{
    uint16_t shape = (uint16_t)(size_class / SHAPE_CLASS_STEP);
    size_class %= SHAPE_CLASS_STEP;
    enum besom_kind kind = size_class_kind(size_class);
    uint16_t slot_size = size_class_bytes[size_class];
    uint16_t capacity = (uint16_t)((SPAN_BYTES - size_class_is_tight(size_class)) / slot_size);
    uint8_t *states = metadata_allocate(states_size(capacity));
    if (!states)
        return NULL;
    bool is_zero = false;
    size_t number = span_pool_take(&is_zero);
    if (number == 0) {
        metadata_free(states, states_size(capacity));
        return NULL;
    }
    struct span *span = &heap.spans[number];
    *span = (struct span){
        .states = states,
        .reciprocal = UINT32_MAX / slot_size + 1,
        .slot_size = slot_size,
        .kind = kind & 3U,
        .shape = shape,
        .scan = shape ? (uint8_t)shapes[shape]->scan : scan_method_of(kind),
        .size_class = (uint8_t)size_class,
        .capacity = capacity,
        .free_count = capacity,
        .zero_from = is_zero ? 0 : capacity,
    };
    if (kind == BESOM_PLAIN && !shape)
        heap.free_checks[number] = (struct free_check){ span->reciprocal, size_class };
    span_set_summary(number, lasting_summary(span));
    if (is_zero)
        region_populate(REGION_SMALL_BLOCKS, number * SPAN_BYTES, SPAN_BYTES);
    VALGRIND_MAKE_MEM_NOACCESS(span_start(span), SPAN_BYTES);
    return span;
}

static void set_released_pages(struct span *span, unsigned pages)
{
    int change = __builtin_popcount(pages) - __builtin_popcount(span->released_pages);
    heap.hollow += (size_t)change * PAGE_BYTES;
    span->released_pages = (uint16_t)pages;
}

void span_destroy(struct span *span)
{
    set_released_pages(span, 0);
    size_t number = span_number(span);
    span_set_summary(number, 0);
    STORE_RELAXED(heap.free_checks[number].reciprocal, 0);
    metadata_free(span->states, states_size(span->capacity));
    span_pool_give(number);
}

/* Bit n is set if slot `from` + n exists and is free. */
static uint64_t free_in_window(const struct span *span, size_t from)
{
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (unsigned at = 0; at < WINDOW_SLOTS; at += sizeof(bytes16))
        mask |= (uint64_t)bytes_mask(
                    bytes_equal(bytes_load(span->states + from + at), bytes_repeat(STATE_FREE)))
                << at;
    size_t slots = span->capacity - from;
    return slots < WINDOW_SLOTS ? mask & (((uint64_t)1 << slots) - 1) : mask;
}

static size_t find_runs(const struct span *span, size_t most, struct slot_run *runs,
                        size_t most_runs)
{
    size_t count = 0;
    size_t first = 0;
    bool in_run = false;
    for (size_t from = span->search_from; from <= span->capacity; from += WINDOW_SLOTS) {
        uint64_t free = free_in_window(span, from);
        for (uint64_t edges = free ^ (free << 1 | in_run); edges; edges &= edges - 1) {
            size_t slot = from + (size_t)__builtin_ctzll(edges);
            in_run = !in_run;
            if (in_run) {
                first = slot;
                continue;
            }
            size_t length = size_min(slot - first, most);
            runs[count++] = (struct slot_run){ (uint16_t)first, (uint16_t)(first + length) };
            most -= length;
            if (most == 0 || count == most_runs)
                return count;
        }
        if (in_run && from + WINDOW_SLOTS - first >= most) {
            runs[count++] = (struct slot_run){ (uint16_t)first, (uint16_t)(first + most) };
            break;
        }
    }
    return count;
}

/* Rewrites the states between the runs too, so no marker may be at work. */
static void make_free_slots_young(uint8_t *states, size_t from, size_t end)
{
    const bytes16 lanes = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
    for (; from < end; from += sizeof(bytes16)) {
        bytes16 before = bytes_load(states + from);
        bytes16 inside = (bytes16)(lanes < (uint8_t)size_min(end - from, sizeof(bytes16)));
        bytes16 free = bytes_equal(before, bytes_repeat(STATE_FREE));
        bytes_store(states + from, before | (inside & free & STATE_YOUNG));
    }
}

size_t span_take_runs(struct span *span, size_t most, struct slot_run *runs, size_t most_runs)
{
    size_t count = most ? find_runs(span, most, runs, most_runs) : 0;
    span->search_from = count ? runs[count - 1].end : span->capacity;
    if (count > 1 && !heap.marking)
        make_free_slots_young(span->states, runs[0].first, span->search_from);
    else
        for (size_t i = 0; i < count; i++)
            memset(span->states + runs[i].first, STATE_YOUNG, runs[i].end - runs[i].first);
    for (size_t i = 0; i < count; i++)
        span->free_count = (uint16_t)(span->free_count - (runs[i].end - runs[i].first));
    if (UNLIKELY(span->released_pages))
        set_released_pages(span, 0);
    return count;
}

void span_add_flags(struct span *span, uint8_t flags)
{
    __atomic_fetch_or(&span->flags, flags, __ATOMIC_SEQ_CST);
    STORE_RELAXED(heap.free_checks[span_number(span)].reciprocal, 0);
}

static bool page_is_free(const struct span *span, size_t page)
{
    size_t first = span_slot_at(span, page * PAGE_BYTES);
    size_t end = span_slot_at(span, (page + 1) * PAGE_BYTES - 1) + 1;
    return bytes_find(span->states, first, end, 0xff, STATE_FREE, false) == end;
}

size_t span_release_free_pages(struct span *span)
{
    unsigned pages = 0;
    for (size_t page = 0; page < SPAN_BYTES / PAGE_BYTES; page++)
        if (!(span->released_pages >> page & 1) && page_is_free(span, page))
            pages |= 1U << page;
    set_released_pages(span, span->released_pages | pages);
    for (unsigned rest = pages, past_run; rest; rest &= past_run) {
        past_run = rest + (rest & -rest);
        memory_release(
            (struct range){ span_start(span) + (size_t)__builtin_ctz(rest) * PAGE_BYTES,
                            span_start(span) + (size_t)__builtin_ctz(past_run) * PAGE_BYTES });
    }
    return (size_t)__builtin_popcount(pages) * PAGE_BYTES;
}

void span_mark_all_but(struct span *span, uint8_t states, const uint16_t *dead)
{
    const bytes16 marked = bytes_repeat(heap.marked);
    for (size_t slot = 0; slot < span->capacity; slot += sizeof(bytes16)) {
        bytes16 before = bytes_load(span->states + slot);
        bytes16 is_other = bytes_equal(before & states, bytes_repeat(0));
        bytes16 is_dead = bytes_of_mask(dead ? *dead++ : 0);
        bytes16 wanted = marked ^ (is_dead & (STATE_EVEN | STATE_ODD));
        bytes_store(span->states + slot, (before & is_other) | (wanted & ~is_other));
    }
}

/* The work that some dead blocks need one by one. A block whose pages cannot be restored is
 * kept. */
static void prepare_dead_slots(struct span *span)
{
    bool guarded = span->flags & FLAG_GUARDED;
    for (size_t slot = 0; slot < span->capacity; slot++) {
        uint8_t state = span->states[slot];
        if (!(state & STATES_SWEPT_AWAY & ~heap.marked))
            continue;
        if (guarded && !memory_renew(span_slot_range(span, slot)))
            span->states[slot] = heap.marked;
        else if (heap.on_reclaim)
            heap.on_reclaim(span_slot_range(span, slot), state);
    }
}

struct sweep_counts {
    size_t old, young, reclaimed; /* slots */
};

static struct sweep_counts sweep_states(uint8_t *states, size_t capacity)
{
    const bytes16 zero = bytes_repeat(0);
    const bytes16 one = bytes_repeat(1);
    const bytes16 kept_states = bytes_repeat(heap.marked | STATE_CONDEMNED);
    const bytes16 garbage_states = bytes_repeat(STATES_COLLECTABLE & ~heap.marked);
    bytes_total old = { 0 };
    bytes_total young = { 0 };
    bytes_total reclaimed = { 0 };
    for (size_t slot = 0; slot < capacity; slot += sizeof(bytes16)) {
        bytes16 before = bytes_load(states + slot);
        bytes16 kept = before & kept_states;
        bytes16 held = bytes_equal(before, bytes_repeat(STATE_HELD)) & one;
        bytes_store(states + slot, kept | held * STATE_YOUNG);
        old = bytes_total_add(old, ~bytes_equal(kept, zero) & one);
        young = bytes_total_add(young, held);
        reclaimed = bytes_total_add(reclaimed, ~bytes_equal(before & garbage_states, zero) & one);
    }
    return (struct sweep_counts){ bytes_total_value(old), bytes_total_value(young),
                                  bytes_total_value(reclaimed) };
}

void span_sweep(struct span *span)
{
    if (UNLIKELY(heap.on_reclaim || span->flags & FLAG_GUARDED))
        prepare_dead_slots(span);
    struct sweep_counts counts = sweep_states(span->states, span->capacity);
    size_t free_count = span->capacity - counts.old - counts.young;
    /* Unsigned wrap-around makes this right even when the old count was too high. */
    heap.in_use -= (free_count - span->free_count) * span->slot_size;
    heap.swept += size_excess(free_count, span->free_count) * span->slot_size;
    heap.reclaimed += counts.reclaimed * span->slot_size;
    span->free_count = (uint16_t)free_count;
    span->search_from = 0;
    span_set_summary(span_number(span), lasting_summary(span) | (counts.old ? SUMMARY_OLD : 0) |
                                            (counts.young ? SUMMARY_YOUNG : 0));
}
