/* Blocks with a declared layout, and pressure from outside the heap. */
#include "api.h"

#include <fcntl.h>
#include <stddef.h>

/* Its size divides neither a slot nor a piece of marking work. */
struct element {
    void *number, *pointer, *other_number;
};

static const besom_layout *layout;

/* Small, large, and so large that only its touched pages are scanned. */
static const size_t counts[] = { 1, 5, 2000, 50000 };

#define FOR_EACH_COUNT(count) \
    for (size_t index = 0, count; index < COUNT(counts) && (count = counts[index]); index++)

NOINLINE static hidden array_new(size_t count)
{
    struct element *array = besom_alloc_layout(layout, count);
    assert_true(array && is_filled_with(array, count * sizeof *array, 0));
    roots[0] = (char *)array + 1;
    return hide(array);
}

NOINLINE static hidden store_new(hidden array, size_t element, size_t offset)
{
    char *child = allocate(BESOM_DATA, SMALL);
    *(void **)((char *)reveal(array) + element * sizeof(struct element) + offset) = child + 1;
    return hide(child);
}

static void only_the_declared_words_keep_blocks(void **state)
{
    FOR_EACH_COUNT(count)
    {
        hidden array = array_new(count);
        hidden kept = store_new(array, count - 1, offsetof(struct element, pointer));
        hidden before = store_new(array, count - 1, offsetof(struct element, number));
        hidden after = store_new(array, count - 1, offsetof(struct element, other_number));
        collect_full();
        assert_true(is_allocated(kept));
        assert_false(is_allocated(before) || is_allocated(after));
    }
}

static void store_into_an_old_block_needs_no_barrier(void **state)
{
    FOR_EACH_COUNT(count)
    {
        hidden array = array_new(count);
        collect_full();
        collect_young();
        hidden kept = store_new(array, count / 2, offsetof(struct element, pointer));
        hidden lost = store_new(array, count / 2, offsetof(struct element, number));
        collect_young();
        assert_true(is_allocated(kept));
        assert_false(is_allocated(lost));
    }
}

NOINLINE static hidden resize(hidden array, size_t count)
{
    size_t size = count * sizeof(struct element);
    char *resized = realloc(reveal(array), size);
    assert_non_null(resized);
    roots[0] = resized + 1;
    return hide(resized);
}

static void realloc_keeps_the_layout(void **state)
{
    hidden array = array_new(1);
    hidden first = store_new(array, 0, offsetof(struct element, pointer));
    FOR_EACH_COUNT(count)
    {
        array = resize(array, count + 1);
        hidden kept = store_new(array, count, offsetof(struct element, pointer));
        hidden lost = store_new(array, count, offsetof(struct element, number));
        collect_full();
        assert_true(is_allocated(first) && is_allocated(kept));
        assert_false(is_allocated(lost));
    }
}

static void freed_block_is_not_given_to_malloc(void **state)
{
    hidden array = array_new(2);
    free(reveal(array));
    assert_ptr_not_equal(besom_alloc(2 * sizeof(struct element)), reveal(array));
}

static void impossible_requests_are_refused(void **state)
{
    const size_t sizes_and_offsets[][2] = {
        { 0, 0 }, { 16, 16 }, { 16, 4 }, { 20, 8 }, { SIZE_MAX - 7, 0 }
    };
    for (size_t i = 0; i < COUNT(sizes_and_offsets); i++) {
        errno = 0;
        assert_null(besom_layout_new(sizes_and_offsets[i][0], &sizes_and_offsets[i][1], 1));
        assert_int_equal(errno, EINVAL);
    }
    assert_null(besom_alloc_layout(layout, SIZE_MAX / 8));
    assert_int_equal(errno, ENOMEM);
    assert_null(besom_alloc_layout(NULL, 1));
    assert_int_equal(errno, EINVAL);
}

static int open_files;

static void close_file(void *file, void *unused)
{
    close(*(int *)file);
    open_files--;
}

static void pressure_keeps_descriptors_near_their_budget(void **state)
{
    enum { BUDGET = 50, FILES = 1000 };
    uint64_t before = statistics().collections_full;
    for (int i = 0; i < FILES; i++) {
        int *file = allocate(BESOM_DATA, sizeof *file);
        assert_true((*file = open("/dev/null", O_RDONLY)) >= 0);
        assert_true(++open_files < 2 * BUDGET);
        besom_set_finalizer(file, close_file, NULL);
        besom_add_pressure(1, BUDGET);
        besom_run_finalizers();
    }
    assert_int_equal(statistics().collections_full - before, FILES / BUDGET);
}

static void pressure_waits_while_collections_are_disabled(void **state)
{
    uint64_t before = statistics().collections_full;
    besom_disable();
    besom_add_pressure(SIZE_MAX, 10);
    besom_enable();
    assert_int_equal(statistics().collections_full, before);
    besom_add_pressure(0, 10);
    assert_int_equal(statistics().collections_full, before + 1);
}

static void bytes_of_pressure_bring_on_collections_and_are_then_forgotten(void **state)
{
    struct besom_stats before = statistics();
    for (int i = 0; i < 1000; i++)
        besom_add_pressure(MB, 0);
    struct besom_stats after = statistics();
    assert_true(after.collections_full + after.collections_young >
                before.collections_full + before.collections_young + 3);
    assert_true(after.live_bytes < 10 * MB && after.reclaimed_bytes < before.reclaimed_bytes + MB);
}

int main(void)
{
    layout = besom_layout_new(sizeof(struct element),
                              (size_t[]){ offsetof(struct element, pointer) }, 1);
    const struct CMUnitTest tests[] = {
        TEST(only_the_declared_words_keep_blocks),
        TEST(store_into_an_old_block_needs_no_barrier),
        TEST(realloc_keeps_the_layout),
        TEST(freed_block_is_not_given_to_malloc),
        TEST(impossible_requests_are_refused),
        TEST(pressure_keeps_descriptors_near_their_budget),
        TEST(pressure_waits_while_collections_are_disabled),
        TEST(bytes_of_pressure_bring_on_collections_and_are_then_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
