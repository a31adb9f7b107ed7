/* Harvests of the heap's pages, against a list of the stores made. cards_test.c has the cards. */
#include "dirty/dirty.h"

#include "arch/processor.h"
#include "unit.h"

#include <besom.h>

enum { PAGES = 300 };

static char *block;
static bool written[PAGES], reported[PAGES];

static struct range pages_of(size_t first, size_t end)
{
    return (struct range){ (uintptr_t)block + first * PAGE_BYTES,
                           (uintptr_t)block + end * PAGE_BYTES };
}

static void note(struct range pages, void *unused)
{
    for (uintptr_t page = pages.start; page < pages.end; page += PAGE_BYTES)
        reported[(page - (uintptr_t)block) / PAGE_BYTES] = true;
}

static void harvest(void)
{
    memset(reported, 0, sizeof reported);
    dirty_harvest_heap(pages_of(0, PAGES), note, NULL);
}

static void all_is_reported(void)
{
    harvest();
    assert_null(memchr(reported, false, sizeof reported));
}

static void harvest_reports_exactly_what_changed_since_the_last(void **state)
{
    struct generator random = generator_seeded();
    if (!dirty_watch_heap())
        skip();
    all_is_reported();
    for (size_t round = 0; round < scaled(200); round++) {
        memset(written, 0, sizeof written);
        for (size_t count = random_below(&random, 20); count > 0; count--) {
            size_t page = random_below(&random, PAGES);
            written[page] = true;
            if (random_below(&random, 4))
                block[page * PAGE_BYTES + random_below(&random, PAGE_BYTES)]++;
            else
                dirty_unprotect(pages_of(page, page + 1));
        }
        harvest();
        assert_memory_equal(reported, written, sizeof written);
    }
}

static void without_tracking_every_page_counts_as_written(void **state)
{
    dirty_stop_tracking("the test turned it off");
    assert_false(dirty_watch_heap());
    all_is_reported();
    all_is_reported();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(harvest_reports_exactly_what_changed_since_the_last),
        cmocka_unit_test(without_tracking_every_page_counts_as_written),
    };
    besom_disable();
    block = memset(aligned_alloc(PAGE_BYTES, PAGES * PAGE_BYTES), 1, PAGES * PAGE_BYTES);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
