/* Size classes, and the spans that hold them. These spans are on no shelf, so malloc never sees
 * them. */
#include "heap/span.h"

#include "arch/processor.h"
#include "unit.h"

#include <valgrind/memcheck.h>

#define FOR_EACH_CLASS(name)                                 \
    for (unsigned name = 1; name < SIZE_CLASS_COUNT; name++) \
        if (size_class_bytes[name])

enum { SLOTS_MOST = SPAN_BYTES / GRANULE_BYTES, SIZE_COUNT = 59 };

static unsigned class_of_kind(enum besom_kind kind, size_t round)
{
    return FIRST_KIND_CLASS + kind * CLASSES_PER_KIND + 1 + round % SIZE_COUNT;
}

/* The size of the smallest slot that fits, or 0. */
static size_t smallest_fit(size_t request, size_t alignment, bool has_spare_byte)
{
    for (size_t index = 0; index < SIZE_COUNT; index++) {
        size_t bytes = size_class_bytes[class_of_kind(BESOM_PLAIN, index)];
        if (bytes >= request + (has_spare_byte || request >= SPARE_BYTE_FROM) &&
            bytes % alignment == 0)
            return bytes;
    }
    return 0;
}

static void classes_ascend_in_granules_and_begin_as_the_header_inlines_them(void **state)
{
    for (enum besom_kind kind = BESOM_PLAIN; kind <= BESOM_DATA; kind++) {
        for (size_t index = 0; index < SIZE_COUNT; index++) {
            unsigned size_class = class_of_kind(kind, index);
            assert_int_equal(size_class_kind(size_class), kind);
            assert_int_equal(size_class_bytes[size_class] % GRANULE_BYTES, 0);
            assert_true(size_class_bytes[size_class] > size_class_bytes[size_class - 1]);
            if (index < 16)
                assert_int_equal(size_class_bytes[size_class], 16 * (index + 1));
        }
    }
}

static void check_request(enum family family, size_t request, size_t alignment, bool is_padded)
{
    unsigned size_class = size_class_aligned(family, request, alignment);
    size_t bytes = size_class_bytes[size_class];
    assert_int_equal(bytes, smallest_fit(request, alignment, is_padded));
    if (!size_class)
        return;
    assert_int_equal(size_class_kind(size_class), family_kind(family));
    assert_true(size_class_usable_bytes(size_class) >= request);
    assert_int_equal(size_class_is_tight(size_class), family == FAMILY_MALLOC && bytes == request);
    if (family == FAMILY_MALLOC && !size_class_is_tight(size_class))
        assert_true(size_class_usable_bytes(size_class) < bytes);
    if (alignment == 1)
        assert_true(bytes <= request + request / 3 + GRANULE_BYTES);
}

static void check_requests(enum family family, bool is_padded)
{
    for (size_t alignment = 1; alignment <= 2 * SPAN_BYTES; alignment *= 2)
        for (size_t request = 0; request < SMALL_LIMIT + 100; request++)
            check_request(family, request, alignment, is_padded);
}

static void every_request_gets_the_smallest_aligned_class_or_none(void **state)
{
    check_requests(FAMILY_PLAIN, false);
    check_requests(FAMILY_DATA, false);
    check_requests(FAMILY_MALLOC, false);
}

static void padding_gives_every_request_a_spare_byte(void **state)
{
    for (unsigned index = 1; index < TIGHT_CLASS_COUNT; index++)
        size_class_pad(FIRST_TIGHT_CLASS + index);
    check_requests(FAMILY_MALLOC, true);
}

static void reciprocal_finds_the_slot_of_every_offset(void **state)
{
    FOR_EACH_CLASS(size_class)
    {
        struct span *span = span_create(size_class);
        uint32_t reciprocal = span->kind == BESOM_PLAIN
                                  ? heap.free_checks[span_number(span)].reciprocal
                                  : span->reciprocal;
        for (uint32_t offset = 0; offset < SPAN_BYTES; offset++) {
            /* The second is how free tells a block's start. */
            if (span_slot_at(span, span_start(span) + offset) != offset / span->slot_size ||
                (offset * reciprocal < reciprocal) != (offset % span->slot_size == 0))
                fail_msg("offset %u among slots of %u bytes", offset, span->slot_size);
        }
        span_destroy(span);
    }
}

static void bytes_left_over_in_a_full_span_belong_to_no_block(void **state)
{
    FOR_EACH_CLASS(size_class)
    {
        struct span *span = span_create(size_class);
        size_t room = SPAN_BYTES - size_class_is_tight(size_class);
        struct slot_run run;
        assert_int_equal(span_take_runs(span, SLOTS_MOST, &run, 1), 1);
        assert_int_equal(run.end, room / span->slot_size);
        size_t last = span_slot_at(span, span_start(span) + SPAN_BYTES - 1);
        assert_int_equal(span->states[last],
                         run.end * span->slot_size < SPAN_BYTES ? STATE_FREE : STATE_YOUNG);
        span_destroy(span);
    }
}

static void flags_and_destruction_turn_the_fast_free_off(void **state)
{
    struct span *span = span_create(1);
    size_t number = span_number(span);
    span_add_flags(span, FLAG_ANNOTATED);
    assert_int_equal(heap.free_checks[number].reciprocal, 0);
    span_destroy(span);
    span = span_create(2);
    number = span_number(span);
    assert_int_equal(span->flags, 0);
    assert_int_equal(span_summary(number), SUMMARY_PLAIN);
    span_destroy(span);
    assert_int_equal(heap.free_checks[number].reciprocal, 0);
    assert_int_equal(span_summary(number), 0);
}

static uint8_t state_after_sweep(uint8_t state)
{
    if (state == heap.marked || state == STATE_CONDEMNED)
        return state;
    return state == STATE_HELD ? STATE_YOUNG : STATE_FREE;
}

static size_t reported_bytes;

static void report(struct range block, uint8_t state)
{
    reported_bytes += range_size(block);
}

/* Gives each slot one of a few states, and returns what the sweep should make of them. */
static void scatter_states(struct span *span, struct generator *random, uint8_t *expected)
{
    static const uint8_t states[] = { STATE_FREE, STATE_YOUNG,       STATE_EVEN,     STATE_ODD,
                                      STATE_HELD, STATE_QUARANTINED, STATE_CONDEMNED };
    size_t first = random_below(random, COUNT_OF(states));
    size_t variety = 1 + random_below(random, COUNT_OF(states));
    for (size_t slot = 0; slot < span->capacity; slot++) {
        span->states[slot] = states[(first + random_below(random, variety)) % COUNT_OF(states)];
        expected[slot] = state_after_sweep(span->states[slot]);
    }
}

static size_t bytes_in_states(const struct span *span, unsigned states)
{
    size_t count = 0;
    for (size_t slot = 0; slot < span->capacity; slot++)
        count += (span->states[slot] & states) != 0;
    return count * span->slot_size;
}

static void check_sweep(struct span *span, struct generator *random, bool reports)
{
    uint8_t expected[SLOTS_MOST];
    scatter_states(span, random, expected);
    size_t used = bytes_in_states(span, 0xff);
    size_t garbage = bytes_in_states(span, STATES_COLLECTABLE & ~heap.marked);
    size_t quarantined = bytes_in_states(span, STATE_QUARANTINED);
    size_t in_use = heap.in_use;
    size_t reclaimed = heap.reclaimed;
    span->free_count = (uint16_t)(span->capacity - used / span->slot_size);
    heap.in_use += used;
    heap.on_reclaim = reports ? report : NULL;
    reported_bytes = 0;
    span_sweep(span);

    assert_memory_equal(span->states, expected, span->capacity);
    assert_int_equal(heap.in_use - in_use, used - garbage - quarantined);
    assert_int_equal(heap.reclaimed - reclaimed, garbage);
    assert_int_equal(reported_bytes, reports ? garbage + quarantined : 0);
    assert_int_equal(span_summary(span_number(span)),
                     SUMMARY_TRACKED | (bytes_in_states(span, STATE_YOUNG) ? SUMMARY_YOUNG : 0) |
                         (bytes_in_states(span, heap.marked | STATE_CONDEMNED) ? SUMMARY_OLD : 0));
    heap.in_use = in_use;
}

static void check_runs(struct span *span, struct generator *random)
{
    uint8_t before[SLOTS_MOST] = { 0 };
    memcpy(before, span->states, span->capacity);
    for (size_t slot = 0, count = 1; count > 0;) {
        struct slot_run runs[8];
        size_t most = 1 + random_below(random, 200);
        size_t most_runs = 1 + random_below(random, COUNT_OF(runs));
        heap.marking = random_below(random, 2);
        count = span_take_runs(span, most, runs, most_runs);
        heap.marking = false;
        size_t expected = 0;
        for (; expected < most_runs && most > 0; expected++) {
            while (slot < span->capacity && before[slot] != STATE_FREE)
                slot++;
            if (slot == span->capacity)
                break;
            assert_int_equal(runs[expected].first, slot);
            for (; most > 0 && slot < span->capacity && before[slot] == STATE_FREE; most--)
                before[slot++] = STATE_YOUNG;
            assert_int_equal(runs[expected].end, slot);
        }
        assert_int_equal(count, expected);
        assert_int_equal(memcmp(span->states, before, span->capacity), 0);
    }
    assert_int_equal(span->free_count, 0);
}

static void sweep_frees_exactly_the_dead_and_runs_hand_out_exactly_the_free(void **state)
{
    struct generator random = generator_seeded();
    void (*on_reclaim)(struct range, uint8_t) = heap.on_reclaim;
    for (size_t round = 0; round < scaled(4000); round++) {
        struct span *span = span_create(class_of_kind(BESOM_TRACKED, round));
        uint8_t marked = heap.marked;
        heap.marked = random_below(&random, 2) ? STATE_EVEN : STATE_ODD;
        check_sweep(span, &random, random_below(&random, 2));
        heap.marked = marked;
        check_runs(span, &random);
        span_destroy(span);
    }
    heap.on_reclaim = on_reclaim;
}

/* Leaves a few slots taken, and notes the pages that they touch. */
static unsigned scatter_stragglers(struct span *span, struct generator *random)
{
    unsigned touched = 0;
    for (size_t count = random_below(random, 12); count > 0; count--) {
        size_t slot = random_below(random, span->capacity);
        span->states[slot] = (uint8_t)(1U << random_below(random, 6));
        for (size_t at = slot * span->slot_size; at < (slot + 1) * span->slot_size; at++)
            touched |= 1U << at / PAGE_BYTES;
    }
    return touched;
}

static void exactly_the_pages_that_no_block_touches_are_released(void **state)
{
    struct generator random = generator_seeded();
    for (size_t round = 0; round < scaled(600); round++) {
        struct span *span = span_create(class_of_kind(BESOM_DATA, round));
        char *bytes = (char *)span_start(span);
        VALGRIND_MAKE_MEM_DEFINED(bytes, SPAN_BYTES);
        memset(bytes, 1, SPAN_BYTES);
        unsigned touched = scatter_stragglers(span, &random);
        size_t released = span_release_free_pages(span);
        assert_int_equal(released, SPAN_BYTES - __builtin_popcount(touched) * PAGE_BYTES);
        assert_int_equal(heap.hollow, released);
        assert_int_equal(span_release_free_pages(span), 0);
        for (size_t page = 0; page < SPAN_BYTES / PAGE_BYTES; page++)
            assert_int_equal(bytes[page * PAGE_BYTES], touched >> page & 1);
        span_destroy(span);
        assert_int_equal(heap.hollow, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_ascend_in_granules_and_begin_as_the_header_inlines_them),
        cmocka_unit_test(every_request_gets_the_smallest_aligned_class_or_none),
        cmocka_unit_test(padding_gives_every_request_a_spare_byte),
        cmocka_unit_test(reciprocal_finds_the_slot_of_every_offset),
        cmocka_unit_test(bytes_left_over_in_a_full_span_belong_to_no_block),
        cmocka_unit_test(flags_and_destruction_turn_the_fast_free_off),
        cmocka_unit_test(sweep_frees_exactly_the_dead_and_runs_hand_out_exactly_the_free),
        cmocka_unit_test(exactly_the_pages_that_no_block_touches_are_released),
    };
    besom_disable();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
