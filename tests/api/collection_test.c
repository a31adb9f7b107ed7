/* What full and young collections keep, and the calls that control and describe them. */
#include "api.h"

enum { TABLE_BLOCKS = 8, NO_ROOT = -1 };

/* References 0→1, 1→2, 2→1, 3→4, 4→5, 5→4. Blocks 0, 3 and 7 are old. */
static void build_table(hidden blocks[TABLE_BLOCKS], enum besom_kind kind, size_t size, int root)
{
    static const int references[][2] = {
        { 0, 1 }, { 1, 2 }, { 2, 1 }, { 3, 4 }, { 4, 5 }, { 5, 4 }
    };
    blocks[0] = old_new(0, kind, size);
    blocks[3] = old_new(1, kind, size);
    blocks[7] = old_new(2, kind, size);
    besom_disable();
    for (int i = 0; i < TABLE_BLOCKS; i++) {
        bool old = i == 0 || i == 3 || i == 7;
        if (!old)
            blocks[i] = hidden_new(kind, size);
        assert_int_equal(besom_is_old(reveal(blocks[i])), old);
    }
    for (size_t i = 0; i < COUNT(references); i++)
        link_to(blocks[references[i][0]], 1, blocks[references[i][1]]);
    roots[0] = roots[1] = roots[2] = NULL;
    if (root != NO_ROOT)
        hold(&roots[0], blocks[root]);
    besom_enable();
}

static void expect_table(void (*collect)(void), int root, const char *expected)
{
    for (int variant = 0; variant < 4; variant++) {
        hidden blocks[TABLE_BLOCKS];
        char kept[TABLE_BLOCKS + 1] = "";
        build_table(blocks, variant % 2 ? BESOM_TRACKED : BESOM_PLAIN, variant < 2 ? SMALL : LARGE,
                    root);
        collect();
        for (int i = 0; i < TABLE_BLOCKS; i++) {
            if (is_allocated(blocks[i]))
                kept[strlen(kept)] = (char)('0' + i);
            assert_int_equal(besom_is_old(reveal(blocks[i])), is_allocated(blocks[i]));
        }
        assert_string_equal(kept, expected);
    }
}

static void full_collection_keeps_what_the_root_reaches(void **state)
{
    expect_table(collect_full, 0, "012");
}

static void full_collection_with_no_root_keeps_nothing(void **state)
{
    expect_table(collect_full, NO_ROOT, "");
}

static void young_collection_keeps_the_old_and_promotes_what_they_reach(void **state)
{
    expect_table(collect_young, 0, "0123457");
    expect_table(collect_young, NO_ROOT, "0123457");
}

static void unreachable_cycle_is_reclaimed(void **state)
{
    hidden ring[100];
    besom_disable();
    for (size_t i = 0; i < COUNT(ring); i++)
        ring[i] = hidden_new(i % 2 ? BESOM_TRACKED : BESOM_PLAIN, i % 25 < 2 ? LARGE : SMALL);
    for (size_t i = 0; i < COUNT(ring); i++)
        link_to(ring[i], 0, ring[(i + 1) % COUNT(ring)]);
    hold(&roots[0], ring[50]);
    besom_enable();
    collect_full();
    for (size_t i = 0; i < COUNT(ring); i++)
        assert_true(is_allocated(ring[i]));
    roots[0] = NULL;
    collect_full();
    for (size_t i = 0; i < COUNT(ring); i++)
        assert_false(is_allocated(ring[i]));
}

NOINLINE static void store_at(hidden holder, size_t offset, hidden target)
{
    besom_copy((char *)reveal(holder) + offset, &(void *){ reveal(target) }, sizeof(void *));
}

static bool keeps_a_pointer_at(hidden holder, size_t offset)
{
    hidden target = hidden_new(BESOM_TRACKED, 2 * SMALL);
    store_at(holder, offset, target);
    collect_full();
    return is_allocated(target);
}

static void expect_scanned_as(hidden block, enum besom_kind kind)
{
    assert_int_equal(keeps_a_pointer_at(block, 8), kind != BESOM_DATA);
    assert_int_equal(keeps_a_pointer_at(block, 19), kind == BESOM_PLAIN);
    memset(reveal(block), 0, 32);
}

static void each_kind_is_scanned_in_its_own_way(void **state)
{
    FOR_EACH_KIND(kind)
    {
        expect_scanned_as(old_new(0, kind, SMALL), kind);
        expect_scanned_as(old_new(0, kind, LARGE), kind);
    }
}

static void realloc_keeps_the_kind(void **state)
{
    static const size_t sizes[] = { 5000, LARGE, 10 * LARGE, SMALL };
    FOR_EACH_KIND(kind)
    {
        hidden block = old_new(0, kind, SMALL);
        for (size_t i = 0; i < COUNT(sizes); i++) {
            block = hide(realloc(reveal(block), sizes[i]));
            hold(&roots[0], block);
            expect_scanned_as(block, kind);
        }
    }
}

static void recycled_blocks_come_zeroed(void **state)
{
    for (enum besom_kind kind = BESOM_PLAIN; kind <= BESOM_TRACKED; kind++) {
        for (size_t size = 1; size < 200000; size += size / 4 + 1) {
            for (int i = 0; i < 20; i++) {
                char *block = i % 4 ? allocate(kind, size) : besom_alloc_aligned(kind, 64, size);
                assert_true(is_filled_with(block, size, 0));
                memset(block, 0xee, size);
                if (i % 3)
                    free(block);
            }
        }
    }
}

static void aligned_allocation_honours_every_power_of_two(void **state)
{
    FOR_EACH_KIND(kind)
    {
        for (size_t alignment = 1; alignment <= 4 * MB; alignment *= 2) {
            for (size_t size = 0; size < 100000; size = size * 9 + 1) {
                void *block = besom_alloc_aligned(kind, alignment, size);
                assert_non_null(block);
                assert_int_equal((uintptr_t)block % alignment, 0);
                assert_true(malloc_usable_size(block) >= size);
                free(block);
            }
        }
    }
}

#define assert_fails_with(error, call) \
    (errno = 0, assert_null(call), assert_int_equal(errno, error))

static void impossible_requests_set_errno(void **state)
{
    volatile size_t huge = SIZE_MAX;
    assert_fails_with(ENOMEM, besom_alloc(huge));
    assert_fails_with(ENOMEM, besom_alloc_tracked(huge - 15));
    assert_fails_with(ENOMEM, besom_alloc_data(huge / 2));
    assert_fails_with(ENOMEM, besom_alloc_aligned(BESOM_PLAIN, huge / 2 + 1, 1));
    assert_fails_with(EINVAL, besom_alloc_aligned(BESOM_PLAIN, 0, 1));
    assert_fails_with(EINVAL, besom_alloc_aligned(BESOM_PLAIN, 48, 1));
    assert_fails_with(EINVAL, besom_alloc_aligned((enum besom_kind)3, 16, 1));
}

static void empty_blocks_are_distinct(void **state)
{
    FOR_EACH_KIND(kind)
    {
        void *first = allocate(kind, 0);
        assert_ptr_not_equal(first, allocate(kind, 0));
        assert_ptr_equal(besom_base(first), first);
    }
}

static void base_finds_a_block_from_any_byte_until_it_is_freed(void **state)
{
    FOR_EACH_KIND(kind)
    {
        for (size_t size = 1; size < 100000; size = size * 3 + 1) {
            char *block = allocate(kind, size);
            for (size_t offset = 0; offset < size; offset++)
                assert_ptr_equal(besom_base(block + offset), block);
            hidden freed = hide(block);
            free(block);
            assert_null(besom_base(reveal(freed)));
            assert_false(besom_is_old(reveal(freed)));
        }
    }
}

static void addresses_outside_the_heap_are_no_blocks(void **state)
{
    const void *addresses[] = { NULL, &state, "text", map_anonymous(PAGE), (void *)UINTPTR_MAX };
    for (size_t i = 0; i < COUNT(addresses); i++) {
        assert_null(besom_base(addresses[i]));
        assert_false(besom_is_old(addresses[i]));
    }
}

static void slot_of_a_freed_old_block_gets_a_young_occupant(void **state)
{
    hidden holder = old_new(0, BESOM_TRACKED, 2000 * sizeof(void *));
    hidden blocks[2000];
    for (size_t i = 0; i < COUNT(blocks); i++)
        link_to(holder, i, blocks[i] = hidden_new(BESOM_TRACKED, 176));
    collect_full();
    for (size_t i = 0; i < COUNT(blocks); i += 2) {
        ((void **)reveal(holder))[i] = NULL;
        free(reveal(blocks[i]));
    }
    collect_young();
    besom_disable();
    for (size_t i = 0; i < COUNT(blocks); i += 2) {
        blocks[i] = hidden_new(BESOM_TRACKED, 176);
        assert_false(besom_is_old(reveal(blocks[i])));
        if (i % 4)
            link_to(holder, i, blocks[i]);
    }
    besom_enable();
    collect_young();
    for (size_t i = 0; i < COUNT(blocks); i++)
        assert_int_equal(is_allocated(blocks[i]), i % 4 != 0);
}

static void blocks_cached_across_a_collection_are_handed_out_once(void **state)
{
    void *blocks[3000];
    for (size_t i = 0; i < 100; i++)
        blocks[i] = must_alloc(BLOCK_SIZE);
    for (size_t i = 0; i < 100; i++) {
        free(blocks[i]);
        blocks[i] = NULL;
    }
    collect_full();
    for (unsigned i = 0; i < COUNT(blocks); i++)
        fill(blocks[i] = must_alloc(BLOCK_SIZE), BLOCK_SIZE, i);
    for (unsigned i = 0; i < COUNT(blocks); i++)
        verify(blocks[i], BLOCK_SIZE, i);
}

static void disable_nests_and_holds_off_every_collection(void **state)
{
    uint64_t pauses = statistics().pause_count;
    hidden garbage = hidden_new(BESOM_TRACKED, SMALL);
    besom_disable();
    besom_disable();
    besom_enable();
    make_garbage(48 * MB);
    assert_int_equal(besom_collect(), EBUSY);
    assert_int_equal(besom_collect_young(), EBUSY);
    assert_int_equal(statistics().pause_count, pauses);
    assert_true(is_allocated(garbage));
    besom_enable();
    churn();
    assert_true(statistics().pause_count > pauses);
}

static void unmatched_enable_does_not_cancel_a_later_disable(void **state)
{
    besom_enable();
    besom_disable();
    assert_int_equal(besom_collect(), EBUSY);
    besom_enable();
    assert_int_equal(besom_collect(), 0);
}

static void statistics_follow_the_collections(void **state)
{
    struct besom_stats before = statistics();
    besom_disable();
    hold(&roots[0], hidden_new(BESOM_DATA, 3 * MB));
    hidden_new(BESOM_DATA, 2 * MB);
    free(allocate(BESOM_DATA, 4 * MB));
    besom_enable();
    collect_young();
    collect_full();
    struct besom_stats after = statistics();
    assert_int_equal(after.collections_young, before.collections_young + 1);
    assert_int_equal(after.collections_full, before.collections_full + 1);
    assert_int_equal(after.collections_skipped, 0);
    assert_true(after.pause_count >= before.pause_count + 2);
    assert_in_range(after.reclaimed_bytes - before.reclaimed_bytes, 2 * MB, 2 * MB + 64 * KB);
    assert_in_range(after.live_bytes - before.live_bytes, 3 * MB - 64 * KB, 3 * MB + 64 * KB);
    assert_true(after.heap_bytes >= after.live_bytes);
    assert_in_range(after.pause_max_us, after.pause_p99_us, after.pause_total_us);
    assert_in_range(after.young_pause_median_us, 1, after.pause_max_us);
}

static void statistics_fill_no_more_than_either_side_knows(void **state)
{
    struct besom_stats now[2];
    size_t shorter = offsetof(struct besom_stats, collections_concurrent);
    memset(now, 0xee, sizeof now);
    assert_int_equal(besom_get_stats(now, shorter), shorter);
    assert_int_equal(now->collections_young, statistics().collections_young);
    assert_true(is_filled_with((char *)now + shorter, sizeof now - shorter, 0xee));
    assert_int_equal(besom_get_stats(now, sizeof now), sizeof *now);
    assert_true(is_filled_with(&now[1], sizeof *now, 0xee));
    assert_int_equal(besom_get_stats(NULL, 0), 0);
}

static void version_is_that_of_the_header(void **state)
{
    assert_string_equal(besom_version(), BESOM_VERSION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(full_collection_keeps_what_the_root_reaches),
        TEST(full_collection_with_no_root_keeps_nothing),
        TEST(young_collection_keeps_the_old_and_promotes_what_they_reach),
        TEST(unreachable_cycle_is_reclaimed),
        TEST(each_kind_is_scanned_in_its_own_way),
        TEST(realloc_keeps_the_kind),
        TEST(slot_of_a_freed_old_block_gets_a_young_occupant),
        TEST(blocks_cached_across_a_collection_are_handed_out_once),
        TEST(statistics_follow_the_collections),
        TEST(statistics_fill_no_more_than_either_side_knows),
        TEST(recycled_blocks_come_zeroed),
        TEST(aligned_allocation_honours_every_power_of_two),
        TEST(impossible_requests_set_errno),
        TEST(empty_blocks_are_distinct),
        TEST(base_finds_a_block_from_any_byte_until_it_is_freed),
        TEST(addresses_outside_the_heap_are_no_blocks),
        TEST(disable_nests_and_holds_off_every_collection),
        TEST(unmatched_enable_does_not_cancel_a_later_disable),
        TEST(version_is_that_of_the_header),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
