#include "dirty/dirty.h"

#include "arch/bytes.h"
#include "heap/heap.h"
#include "os/region.h"

#include <string.h>

#define CARD_COUNT ((size_t)1 << 24)
#define WRAP_BYTES (CARD_COUNT << CARD_SHIFT)

/* A cache line of cards is tested at once. */
#define GROUP_CARDS 64
#define GROUP_BYTES (GROUP_CARDS * CARD_BYTES)

static unsigned char dummy_card;
struct besom_cards_v1 besom_cards_v1 = { 0, &dummy_card };

bool dirty_has_cards(void)
{
    return __atomic_load_n(&besom_cards_v1.mask, __ATOMIC_ACQUIRE);
}

bool dirty_install_cards(void)
{
    if (dirty_has_cards())
        return true;
    if (!region_commit(REGION_CARDS, CARD_COUNT))
        return false;
    __atomic_store_n(&besom_cards_v1.table, region_start(REGION_CARDS), __ATOMIC_RELEASE);
    __atomic_store_n(&besom_cards_v1.mask, CARD_COUNT - 1, __ATOMIC_RELEASE);
    return true;
}

void dirty_note_stores(struct range range)
{
    for (uintptr_t at = range.start; at < range.end; at = align_up(at + 1, CARD_BYTES))
        besom_dirty_card_(at);
}

static bool is_clean(const uint8_t *group)
{
    bytes16 any = bytes_load(group) | bytes_load(group + 16) | bytes_load(group + 32) |
                  bytes_load(group + 48);
    return bytes_mask(bytes_equal(any, bytes_repeat(0))) == 0xffff;
}

static void visit_aliases(struct range range, struct range area, range_visitor *visit,
                          void *context)
{
    for (uintptr_t start = area.start + (range.start - area.start) % WRAP_BYTES; start < area.end;
         start += WRAP_BYTES)
        visit((struct range){ start, size_min(start + range_size(range), area.end) }, context);
}

static void harvest_group(uint8_t *group, uintptr_t address, range_visitor *visit, void *context)
{
    uint64_t cards = 0;
    for (unsigned i = 0; i < GROUP_CARDS; i += sizeof(bytes16))
        cards |=
            (uint64_t)(bytes_mask(bytes_equal(bytes_load(group + i), bytes_repeat(0))) ^ 0xffff)
            << i;
    /* Only those seen dirty: a wider store could wipe a card that was dirtied since the load. */
    if (cards == UINT64_MAX)
        memset(group, 0, GROUP_CARDS);
    else
        for (uint64_t rest = cards; rest; rest &= rest - 1)
            STORE_RELAXED(group[__builtin_ctzll(rest)], 0);
    /* Without the fence a scan could read a slot, the program then store there and dirty the card,
     * and our delayed zero land last. It also pairs with the release in besom_dirty_card_, and with
     * marker_publish_marks: slots and states are read only after the cards. */
    atomic_thread_fence(memory_order_seq_cst);
    while (cards) {
        uint64_t past_run = cards + (cards & -cards);
        size_t first = (size_t)__builtin_ctzll(cards);
        size_t end = past_run ? (size_t)__builtin_ctzll(past_run) : GROUP_CARDS;
        struct range range = { address + first * CARD_BYTES, address + end * CARD_BYTES };
        visit_aliases(range, heap_small_area(), visit, context);
        visit_aliases(range, heap_large_area(), visit, context);
        cards &= past_run;
    }
}

void dirty_harvest_cards(struct range range, range_visitor *visit, void *context)
{
    uint8_t *table = besom_cards_v1.table;
    for (uintptr_t at = align_down(range.start, GROUP_BYTES); at < range.end; at += GROUP_BYTES) {
        uint8_t *group = table + (at >> CARD_SHIFT) % CARD_COUNT;
        if (UNLIKELY(!is_clean(group)))
            harvest_group(group, at, visit, context);
    }
}
