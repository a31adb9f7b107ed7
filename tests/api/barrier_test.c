/* The write barrier. Each store here puts the only pointer to a young block into an old tracked
 * one, where a young collection finds it only if the card is dirty. */
#include "api.h"

enum { WORDS = 4096, CARD_WORDS = 64 };

struct pair {
    void *first, *second;
};

struct wide {
    void *words[3 * CARD_WORDS + 1];
};

static hidden young[WORDS];
static size_t young_count;

static void **table_new(void)
{
    young_count = 0;
    return reveal(old_new(0, BESOM_TRACKED, WORDS * sizeof(void *)));
}

NOINLINE static void *young_new(void)
{
    return reveal(young[young_count++] = hidden_new(BESOM_TRACKED, 16));
}

static size_t count_survivors(void)
{
    size_t count = 0;
    collect_young();
    for (size_t i = 0; i < young_count; i++)
        count += is_allocated(young[i]);
    return count;
}

NOINLINE static void assign(void **slot)
{
    *slot = young_new();
}

NOINLINE static void write_one(void **slot)
{
    BESOM_WRITE(*slot, young_new());
}

/* This is what lets the other tests fail. */
static void store_without_the_barrier_is_not_seen(void **state)
{
    void **table = table_new();
    assign(&table[WORDS / 2]);
    assert_int_equal(count_survivors(), 0);
    table[WORDS / 2] = NULL;
}

static void write_is_seen_at_both_ends_of_a_card(void **state)
{
    void **table = table_new();
    write_one(&table[0]);
    write_one(&table[3 * CARD_WORDS - 1]);
    write_one(&table[5 * CARD_WORDS]);
    write_one(&table[WORDS - 1]);
    assert_int_equal(count_survivors(), 4);
}

static void write_is_seen_in_a_block_promoted_half_built(void **state)
{
    hidden block = hidden_new(BESOM_TRACKED, 240);
    hold(&roots[0], block);
    hidden child = hidden_new(BESOM_DATA, 16);
    link_to(block, 0, child);
    collect_young();
    child = hidden_new(BESOM_DATA, 32);
    link_to(block, 1, child);
    collect_young();
    assert_true(is_allocated(child));
}

NOINLINE static void write_structures(void **table)
{
    struct wide wide;
    for (size_t i = 0; i < COUNT(wide.words); i++)
        wide.words[i] = young_new();
    BESOM_WRITE(*(struct wide *)&table[5 * CARD_WORDS - 1], wide);
    BESOM_WRITE(*(struct pair *)&table[CARD_WORDS - 1], (struct pair){ young_new(), young_new() });
}

static void write_of_a_structure_dirties_every_card_under_it(void **state)
{
    write_structures(table_new());
    assert_int_equal(count_survivors(), young_count);
}

NOINLINE static void write_nested(void **table)
{
    BESOM_WRITE(table[0], (BESOM_WRITE(table[4 * CARD_WORDS], young_new()), young_new()));
    BESOM_WRITE(table[(BESOM_WRITE(table[8 * CARD_WORDS], young_new()), 1000)], young_new());
}

static void writes_nest(void **state)
{
    write_nested(table_new());
    assert_int_equal(count_survivors(), 4);
}

static void write_evaluates_each_argument_once(void **state)
{
    char text[] = "ab";
    char *slots[2] = { NULL, NULL };
    char **slot = slots;
    char *value = text;
    BESOM_WRITE(*slot++, value++);
    assert_ptr_equal(slot, slots + 1);
    assert_ptr_equal(value, text + 1);
    assert_ptr_equal(slots[0], text);
    assert_null(slots[1]);
}

static void *collect_and_allocate(void)
{
    collect_young();
    return young_new();
}

NOINLINE static void write_value_that_collects(void **table)
{
    BESOM_WRITE(table[100], collect_and_allocate());
}

static void value_of_a_write_may_collect(void **state)
{
    write_value_that_collects(table_new());
    assert_int_equal(count_survivors(), 1);
}

static void barrier_is_safe_outside_the_heap(void **state)
{
    static void *global[WORDS];
    static __thread void *local[WORDS];
    void *automatic[WORDS];
    void **places[] = { global, local, automatic, map_anonymous(sizeof global) };
    for (size_t i = 0; i < COUNT(places); i++) {
        void **place = places[i];
        besom_write_begin(place, sizeof global);
        memset(place, 0, sizeof global);
        besom_write_end(place, sizeof global);
        BESOM_WRITE(place[0], place);
        besom_copy(place + 1, place, sizeof global - sizeof *place);
        besom_copy(place + 2, place + 1, sizeof *place);
        assert_ptr_equal(place[2], place);
    }
    assert_int_equal(besom_collect_young(), 0);
}

NOINLINE static void copy_in(void **destination, size_t count)
{
    void *source[WORDS];
    for (size_t i = 0; i < count; i++)
        source[i] = young_new();
    besom_copy(destination, source, count * sizeof *source);
}

static void copy_dirties_every_card_under_it(void **state)
{
    static const size_t counts[] = { 1, 2, CARD_WORDS, CARD_WORDS + 1, 1000 };
    for (size_t i = 0; i < COUNT(counts); i++) {
        copy_in(table_new() + CARD_WORDS - 1, counts[i]);
        assert_int_equal(count_survivors(), counts[i]);
    }
}

static void copy_handles_overlap_like_memmove(void **state)
{
    char *block = allocate(BESOM_TRACKED, 3000);
    char expected[3000];
    for (size_t size = 0; size < 2000; size += size / 3 + 1) {
        for (size_t to = 0; to < 100; to += 11) {
            fill(block, sizeof expected, 1);
            fill(expected, sizeof expected, 1);
            besom_copy(block + to, block + 44, size);
            memmove(expected + to, expected + 44, size);
            assert_memory_equal(block, expected, sizeof expected);
        }
    }
}

static void bracket_covers_stores_before_and_after_a_collection_inside_it(void **state)
{
    void **table = table_new();
    besom_write_begin(table, WORDS * sizeof *table);
    assign(&table[0]);
    assert_int_equal(count_survivors(), 1);
    assign(&table[1000]);
    assert_int_equal(count_survivors(), 2);
    assign(&table[WORDS - 1]);
    besom_write_end(table, WORDS * sizeof *table);
    assert_int_equal(count_survivors(), 3);
}

static void brackets_nest(void **state)
{
    void **table = table_new();
    besom_write_begin(table, PAGE);
    besom_write_begin(table, PAGE);
    besom_write_end(table, PAGE);
    collect_young();
    assign(&table[100]);
    assert_int_equal(count_survivors(), 1);
    besom_write_end(table, PAGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(store_without_the_barrier_is_not_seen),
        TEST(write_is_seen_at_both_ends_of_a_card),
        TEST(write_is_seen_in_a_block_promoted_half_built),
        TEST(write_of_a_structure_dirties_every_card_under_it),
        TEST(writes_nest),
        TEST(write_evaluates_each_argument_once),
        TEST(value_of_a_write_may_collect),
        TEST(copy_dirties_every_card_under_it),
        TEST(copy_handles_overlap_like_memmove),
        TEST(bracket_covers_stores_before_and_after_a_collection_inside_it),
        TEST(brackets_nest),
        TEST(barrier_is_safe_outside_the_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
