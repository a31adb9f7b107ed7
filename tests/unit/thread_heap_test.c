/* A thread's caches of freed blocks, and what becomes of its heap when it ends. */
#include "heap/thread_heap.h"

#include "alloc/thread.h"
#include "heap/parking.h"
#include "unit.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

enum { SIZE = 40, BATCH = 3000, ROW = 16, THREADS = 12 };

static void *blocks[100 * BATCH];

static void allocate_and_free(size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        blocks[i] = malloc(size);
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
}

static size_t cached(size_t size)
{
    return cache_count(&thread_own_heap()->caches[size_class_of(FAMILY_MALLOC, size)]);
}

/* Valgrind has to hear of each free, so there are no caches under it. */
static void need_caches(void)
{
    if (RUNNING_ON_VALGRIND)
        skip();
}

static void cache_grows_to_hold_a_batch_and_shrinks_when_the_program_drains(void **state)
{
    need_caches();
    allocate_and_free(BATCH, SIZE);
    assert_in_range(cached(SIZE), 1, 255);
    for (int round = 0; round < 10; round++)
        allocate_and_free(BATCH, SIZE);
    assert_in_range(cached(SIZE), BATCH, 2 * BATCH);
    allocate_and_free(COUNT_OF(blocks), SIZE);
    assert_in_range(cached(SIZE), 1, 255);
}

static void grown_caches_stay_within_one_budget(void **state)
{
    need_caches();
    for (size_t size = 8; size < 1024; size += 16)
        for (int round = 0; round < 10; round++)
            allocate_and_free(MIB / (size + 8) / 4, size);
    assert_in_range(thread_heap_unused_bytes(thread_own_heap()), 2 * MIB, 5 * MIB);
}

static void assert_all_differ(size_t count)
{
    qsort((void *)blocks, count, sizeof *blocks, compare_words);
    for (size_t i = 1; i < count; i++)
        assert_ptr_not_equal(blocks[i - 1], blocks[i]);
}

static void collection_leaves_a_grown_cache_to_its_thread(void **state)
{
    for (int round = 0; round < 10; round++)
        allocate_and_free(BATCH, SIZE);
    memset((void *)blocks, 0, sizeof blocks);
    assert_int_equal(besom_collect(), 0);
    for (size_t i = 0; i < 10 * (size_t)BATCH; i++)
        blocks[i] = malloc(SIZE);
    assert_all_differ(10 * (size_t)BATCH);
}

static uint8_t state_of(const void *block)
{
    const struct span *span = &heap.spans[span_number_at((uintptr_t)block)];
    return span->states[span_slot_at(span, (uintptr_t)block)];
}

/* Neighbours, in a class that nothing else here uses. The first keeps the span. */
static char *claim_row(size_t count, size_t *slot_size)
{
    struct claim claim;
    unsigned size_class = FIRST_KIND_CLASS + 20;
    while (central_claim(size_class, count + 1, &claim) != count + 1 || claim.count != 1)
        continue;
    *slot_size = size_class_bytes[size_class];
    return (char *)span_slot_range(&heap.spans[claim.span], claim.runs[0].first + 1U).start;
}

static void *free_listed(void **list, size_t count)
{
    return central_free(&(struct free_cache){ list + count, list, list + count }, count);
}

static void only_the_listed_blocks_of_a_row_are_freed(void **state)
{
    besom_disable();
    for (size_t round = 0; round < 2 * (size_t)ROW; round++) {
        size_t slot_size;
        char *first = claim_row(ROW + 1, &slot_size);
        void *list[ROW + 1] = { NULL };
        for (size_t i = 0; i < ROW; i++)
            list[1 + i] = first + (round < ROW ? i : ROW - 1 - i) * slot_size;
        char *spared = list[1 + round % ROW];
        list[1 + round % ROW] = first + ROW * slot_size;
        assert_null(free_listed(list, ROW));
        for (char *block = first - slot_size; block <= first + ROW * slot_size; block += slot_size)
            assert_int_equal(state_of(block) != STATE_FREE, block == spared || block < first);
    }
    besom_enable();
}

static void row_is_freed_whole_unless_a_block_of_it_is_free_already(void **state)
{
    besom_disable();
    for (size_t twice = 0; twice <= ROW; twice++) {
        size_t slot_size;
        char *first = claim_row(ROW + 1, &slot_size);
        void *list[ROW + 1] = { NULL };
        for (size_t i = 0; i < ROW; i++)
            list[1 + i] = first + i * slot_size;
        assert_null(central_free_one(first + twice * slot_size));
        assert_ptr_equal(free_listed(list, ROW), twice < ROW ? first + twice * slot_size : NULL);
        for (size_t i = 0; i < ROW; i++)
            assert_int_equal(state_of(first + i * slot_size) == STATE_FREE, i <= twice);
    }
    besom_enable();
}

static void *in_thread(void *(*work)(void *))
{
    pthread_t thread;
    void *result = NULL;
    assert_int_equal(pthread_create(&thread, NULL, work, NULL), 0);
    assert_int_equal(pthread_join(thread, &result), 0);
    return result;
}

static void *use_heap(void *unused)
{
    allocate_and_free(100, 3 * (size_t)SIZE);
    memset((void *)blocks, 0, 100 * sizeof *blocks);
    return thread_own_heap();
}

static void *take_second_half(void *unused)
{
    for (size_t i = BATCH; i < 2 * (size_t)BATCH; i++)
        blocks[i] = malloc(3 * (size_t)SIZE);
    return thread_own_heap();
}

static void next_thread_gets_a_parked_heap_whose_slots_a_collection_has_kept(void **state)
{
    need_caches();
    void *parked = in_thread(use_heap);
    assert_int_equal(besom_collect(), 0);
    for (size_t i = 0; i < BATCH; i++)
        blocks[i] = malloc(3 * (size_t)SIZE);
    assert_ptr_equal(in_thread(take_second_half), parked);
    assert_all_differ(2 * (size_t)BATCH);
}

static pthread_barrier_t all_alive;

static void *fill_caches(void *unused)
{
    void *own[64];
    for (size_t size = 64; size < SMALL_LIMIT; size += size / 8) {
        for (size_t i = 0; i < COUNT_OF(own); i++)
            own[i] = malloc(size);
        for (size_t i = 0; i < COUNT_OF(own); i++)
            free(own[i]);
    }
    pthread_barrier_wait(&all_alive);
    return NULL;
}

static void parked_heaps_hold_little_and_nothing_after_a_trim(void **state)
{
    need_caches();
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_alive, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, fill_caches, NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_in_range(parking_bytes(), 1, 4 * MIB);
    malloc_trim(0);
    assert_int_equal(parking_bytes(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cache_grows_to_hold_a_batch_and_shrinks_when_the_program_drains),
        cmocka_unit_test(grown_caches_stay_within_one_budget),
        cmocka_unit_test(collection_leaves_a_grown_cache_to_its_thread),
        cmocka_unit_test(only_the_listed_blocks_of_a_row_are_freed),
        cmocka_unit_test(row_is_freed_whole_unless_a_block_of_it_is_free_already),
        cmocka_unit_test(next_thread_gets_a_parked_heap_whose_slots_a_collection_has_kept),
        cmocka_unit_test(parked_heaps_hold_little_and_nothing_after_a_trim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
