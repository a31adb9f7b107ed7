/* Dirtying and harvesting cards. Neither touches the heap's memory, so the tests pretend that the
 * heap is as large as they need. */
#include "dirty/dirty.h"

#include "heap/span.h"
#include "unit.h"

#define WRAP_BYTES (8 * GIB)

enum { CARDS = 4 * SPAN_BYTES / CARD_BYTES, VISITS_MOST = 8 };

static size_t real_small_extent, real_large_extent;

static struct {
    size_t count;
    struct range ranges[VISITS_MOST];
} visits;

static int pretend(void **state)
{
    real_small_extent = heap.small_extent;
    real_large_extent = heap.large_extent;
    return !dirty_install_cards();
}

static int stop_pretending(void **state)
{
    heap.small_extent = real_small_extent;
    heap.large_extent = real_large_extent;
    return 0;
}

static void set_extents(size_t small, size_t large)
{
    heap.small_extent = small;
    heap.large_extent = large;
}

static void count_cards(struct range range, void *counts)
{
    assert_int_equal(span_number_at(range.start), span_number_at(range.end - 1));
    for (uintptr_t at = range.start; at < range.end; at += CARD_BYTES)
        ((uint8_t *)counts)[(at - heap.small_start) / CARD_BYTES]++;
}

static void harvest_visits_each_dirty_card_once_and_cleans_it(void **state)
{
    struct generator random = generator_seeded();
    set_extents(CARDS * CARD_BYTES, 0);
    for (size_t round = 0; round < scaled(4000); round++) {
        uint8_t expected[CARDS] = { 0 };
        uint8_t seen[CARDS] = { 0 };
        for (size_t left = random_below(&random, 20); left > 0; left--) {
            size_t start = random_below(&random, heap.small_extent);
            size_t size = random_below(&random, (size_t)1 << random_below(&random, 18));
            size_t end = size_min(start + size, heap.small_extent);
            dirty_note_stores((struct range){ heap.small_start + start, heap.small_start + end });
            for (size_t card = start / CARD_BYTES; size && card * CARD_BYTES < end; card++)
                expected[card] = 1;
        }
        dirty_harvest_cards(heap_small_area(), count_cards, seen);
        dirty_harvest_cards(heap_small_area(), count_cards, seen);
        assert_memory_equal(seen, expected, CARDS);
    }
}

static void note(struct range range, void *unused)
{
    assert_true(visits.count < VISITS_MOST);
    visits.ranges[visits.count++] = range;
}

static void harvest_around(uintptr_t address)
{
    visits.count = 0;
    uintptr_t page = align_down(address, 4 * KIB);
    dirty_harvest_cards((struct range){ page, page + 4 * KIB }, note, NULL);
}

static void harvest_visits_all_the_heap_that_shares_a_card(void **state)
{
    set_extents(2 * WRAP_BYTES, 3 * WRAP_BYTES);
    uintptr_t card = heap.small_start + WRAP_BYTES + 3 * CARD_BYTES;
    besom_dirty_v1((void *)(card + 100));
    harvest_around(card - WRAP_BYTES);
    assert_int_equal(visits.count, 2 + 3);
    size_t in_large_area = 0;
    for (size_t i = 0; i < visits.count; i++) {
        assert_int_equal(visits.ranges[i].start % WRAP_BYTES, card % WRAP_BYTES);
        assert_int_equal(range_size(visits.ranges[i]), CARD_BYTES);
        in_large_area += range_contains(heap_large_area(), visits.ranges[i].start);
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(visits.ranges[i].start, visits.ranges[j].start);
    }
    assert_int_equal(in_large_area, 3);
    harvest_around(card);
    assert_int_equal(visits.count, 0);
}

static void store_outside_the_heap_leads_only_to_heap_memory(void **state)
{
    set_extents(SPAN_BYTES, 0);
    besom_dirty_v1((void *)(heap.small_start % WRAP_BYTES));
    harvest_around(heap.small_start);
    assert_int_equal(visits.count, 1);
    assert_int_equal(visits.ranges[0].start, heap.small_start);
}

static void dirty_again(struct range range, void *unused)
{
    dirty_note_stores(range);
}

static void card_dirtied_during_its_visit_stays_dirty(void **state)
{
    set_extents(SPAN_BYTES, 0);
    besom_dirty_v1((void *)heap.small_start);
    dirty_harvest_cards(heap_small_area(), dirty_again, NULL);
    harvest_around(heap.small_start);
    assert_int_equal(visits.count, 1);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, pretend, stop_pretending)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(harvest_visits_each_dirty_card_once_and_cleans_it),
        TEST(harvest_visits_all_the_heap_that_shares_a_card),
        TEST(store_outside_the_heap_leads_only_to_heap_memory),
        TEST(card_dirtied_during_its_visit_stays_dirty),
    };
    besom_disable();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
