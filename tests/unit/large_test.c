/* The page heap of large blocks, against a model of who owns each page. */
#include "heap/large_pages.h"

#include "heap/size_class.h"
#include "unit.h"

#include <sys/mman.h>

enum { BLOCKS = 96 };

/* The first and last word of each page hold the stamp. */
static struct model {
    uintptr_t start; /* 0 if there is no block */
    size_t size;
    uint64_t stamp;
} models[BLOCKS];

static struct generator generator;

static void expect_stamps(uintptr_t start, uintptr_t end, uint64_t stamp)
{
    for (; start < end; start += PAGE_BYTES) {
        assert_int_equal(((uint64_t *)start)[0], stamp);
        assert_int_equal(((uint64_t *)(start + PAGE_BYTES))[-1], stamp);
    }
}

static void stamp_pages(struct model *model)
{
    model->stamp = random_word(&generator) | 1;
    for (uintptr_t page = model->start; page < model->start + model->size; page += PAGE_BYTES)
        ((uint64_t *)page)[0] = ((uint64_t *)(page + PAGE_BYTES))[-1] = model->stamp;
}

static void check_block(const struct model *model)
{
    const struct large *block = large_at(model->start);
    assert_non_null(block);
    assert_int_equal(block->start, model->start);
    assert_int_equal(block->size, model->size);
    for (size_t offset = 0; offset < model->size; offset += PAGE_BYTES)
        assert_ptr_equal(large_at(model->start + offset + PAGE_BYTES - 1), block);
    expect_stamps(model->start, model->start + model->size, model->stamp);
}

static void expect_no_owner(uintptr_t start, uintptr_t end)
{
    for (; start < end; start += PAGE_BYTES)
        assert_null(large_at(start));
}

static size_t random_request(void)
{
    return SMALL_LIMIT +
           random_below(&generator, (size_t)PAGE_BYTES << random_below(&generator, 8));
}

/* Tracked blocks come zeroed, and so do the pages that they grow by. */
static void allocate_block(struct model *model)
{
    size_t request = random_request();
    size_t alignment =
        (size_t)1 << (random_below(&generator, 4) ? 4 : random_below(&generator, 21));
    model->start = (uintptr_t)large_allocate(BESOM_TRACKED, request, alignment, true);
    model->size = large_run_size(request);
    assert_true(model->start && model->start % alignment == 0 && model->size > request);
    expect_stamps(model->start, model->start + model->size, 0);
    stamp_pages(model);
}

static void resize_block(struct model *model)
{
    size_t request = random_request();
    uintptr_t old_end = model->start + model->size;
    uintptr_t end = model->start + large_run_size(request);
    bool has_room = end <= heap_large_area().end;
    for (uintptr_t page = old_end; has_room && page < end; page += PAGE_BYTES)
        has_room = !large_at(page);
    if (!large_resize(large_at(model->start), request)) {
        assert_false(has_room);
        return;
    }
    model->size = end - model->start;
    expect_stamps(model->start, size_min(end, old_end), model->stamp);
    expect_stamps(old_end, end, 0);
    expect_no_owner(end, old_end);
    stamp_pages(model);
}

static void free_block(struct model *model)
{
    check_block(model);
    large_free(large_at(model->start));
    expect_no_owner(model->start, model->start + model->size);
    *model = (struct model){ 0 };
}

static void release_some(void)
{
    size_t idle = heap.idle;
    size_t wanted = random_below(&generator, 300) * PAGE_BYTES;
    size_t released = large_pages_release(wanted);
    assert_in_range(released, 0, wanted);
    assert_int_equal(heap.idle, idle - released);
}

static void random_changes_keep_blocks_apart_and_free_runs_merge(void **state)
{
    generator = generator_seeded();
    size_t occupied = heap.occupied;
    /* A library may have taken a block at start-up. All from this one on is free. */
    uintptr_t lowest = (uintptr_t)large_allocate(BESOM_DATA, SMALL_LIMIT, 1, false);
    large_free(large_at(lowest));
    for (size_t step = 0; step < scaled(20000); step++) {
        struct model *model = &models[random_below(&generator, BLOCKS)];
        size_t choice = random_below(&generator, 10);
        if (!model->start)
            allocate_block(model);
        else if (choice < 5)
            free_block(model);
        else if (choice < 9)
            resize_block(model);
        else
            release_some();
        size_t total = 0;
        for (size_t i = 0; i < BLOCKS; i++)
            total += models[i].size;
        assert_int_equal(heap.occupied, occupied + total);
    }
    for (size_t i = 0; i < BLOCKS; i++)
        if (models[i].start)
            free_block(&models[i]);

    size_t extent = heap.large_extent;
    void *whole = large_allocate(BESOM_DATA, heap_large_area().end - lowest - 1, 1, false);
    assert_int_equal(whole, lowest);
    assert_int_equal(heap.large_extent, extent);
    large_free(large_at((uintptr_t)whole));
}

static void release_returns_the_free_pages_and_no_others(void **state)
{
    large_pages_release(SIZE_MAX);
    for (size_t i = 0; i < 3; i++)
        allocate_block(&models[i]);
    struct model freed = models[1];
    free_block(&models[1]);
    assert_int_equal(large_pages_release(SIZE_MAX), freed.size);
    assert_int_equal(large_pages_release(SIZE_MAX), 0);
    for (size_t offset = 0; offset < freed.size; offset += PAGE_BYTES) {
        unsigned char resident = 0; /* and stays so if the page has been unmapped */
        mincore((void *)(freed.start + offset), PAGE_BYTES, &resident);
        assert_false(resident & 1);
    }
    free_block(&models[0]);
    free_block(&models[2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes_keep_blocks_apart_and_free_runs_merge),
        cmocka_unit_test(release_returns_the_free_pages_and_no_others),
    };
    besom_disable();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
