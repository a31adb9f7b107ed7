/* libgc's controls over collection, its statistics and its limits. */
#include "libgc_client.h"

#include <sys/resource.h>

static void *volatile held[MANY];

static int always(void)
{
    return 1;
}

static int never(void)
{
    return 0;
}

static void disabling_nests_and_stops_explicit_collections(void)
{
    GC_word before = GC_get_gc_no();
    GC_disable();
    GC_dont_gc++;
    GC_enable();
    drop_objects(20 * MB);
    GC_gcollect();
    CHECK(GC_is_disabled() && !GC_try_to_collect(never) && GC_get_gc_no() == before);
    GC_dont_gc--;
    CHECK(!GC_try_to_collect(always) && GC_get_gc_no() == before);
    CHECK(!GC_is_disabled() && GC_try_to_collect(never) && GC_get_gc_no() > before);
    CHECK(GC_gc_no == GC_get_gc_no());
    drop_objects(20 * MB);
    while (GC_collect_a_little())
        continue;
}

static void statistics_follow_allocation(void)
{
    collect();
    GC_disable();
    size_t total = GC_get_total_bytes();
    EACH(i) held[i] = GC_MALLOC(50000);
    EACH(i) GC_FREE(GC_MALLOC_ATOMIC(10000));
    size_t grown = GC_get_total_bytes() - total;
    CHECK(grown >= MANY * 59000 && grown < MANY * 80000 && GC_get_bytes_since_gc() >= grown);
    CHECK(GC_get_expl_freed_bytes_since_gc() >= MANY * 10000);
    GC_enable();
    collect();
    CHECK(GC_get_bytes_since_gc() < 100000 && GC_get_total_bytes() >= total + grown);
    CHECK(GC_get_heap_size() - GC_get_free_bytes() >= MANY * 50000);

    GC_word heap_size, free_bytes;
    struct GC_prof_stats_s profile;
    GC_get_heap_usage_safe(&heap_size, &free_bytes, NULL, NULL, NULL);
    CHECK(heap_size == GC_get_heap_size() && free_bytes == GC_get_free_bytes());
    CHECK(GC_get_prof_stats(&profile, sizeof profile) == sizeof profile);
    CHECK(profile.heapsize_full - profile.unmapped_bytes == heap_size);
    CHECK(profile.gc_no == GC_get_gc_no() && profile.markers_m1 == (GC_word)GC_get_parallel());

    EACH(i) held[i] = NULL;
    scrub();
    GC_gcollect_and_unmap();
    CHECK(GC_get_memory_use() < MANY * 10000);
}

static size_t refused_size;
static unsigned warnings;
static char reserve[8];

static void *give_reserve(size_t size)
{
    refused_size = size;
    return reserve;
}

static void count_warning(char *format, GC_word argument)
{
    warnings++;
}

static void hooks_hear_of_failed_allocations(void)
{
    volatile size_t huge = (size_t)1 << 50;
    GC_set_warn_proc(count_warning);
    CHECK(GC_get_warn_proc() == count_warning);
    void *object = patterned(100, 3);
    CHECK(!GC_MALLOC(huge) && !GC_MALLOC_ATOMIC(huge - huge - 1) && !GC_REALLOC(object, huge));
    verify(object, 100, 3);
    CHECK(warnings > 0);
    GC_set_oom_fn(give_reserve);
    void *(*volatile allocate)(size_t) = GC_malloc; /* hides that its result is always new */
    CHECK(allocate(huge) == reserve && refused_size == huge && GC_get_oom_fn() == give_reserve);
}

static void heap_limit_refuses_only_live_data(void)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_max_heap_size(4 * MB);
    drop_objects(20 * MB);
    size_t bytes = 0;
    for (void **cell; (cell = GC_MALLOC(200)); bytes += 200) {
        CHECK(bytes <= 4 * MB);
        *cell = held[0];
        held[0] = cell;
    }
    CHECK(bytes > 2 * MB);
}

static void address_limit_set_late_is_met_with_null(void)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    drop_objects(MB);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){ 256 * MB, 256 * MB }) == 0);
    unsigned count = 0;
    while ((held[count] = GC_MALLOC_ATOMIC(4 * MB)))
        CHECK(++count < 64);
    CHECK(count > 16);
    EACH(i) held[i] = NULL;
    collect();
    CHECK(GC_MALLOC_ATOMIC(4 * MB) != NULL);
}

int main(int count, char **arguments)
{
    const struct scenario scenarios[] = {
        SCENARIO(disabling_nests_and_stops_explicit_collections),
        SCENARIO(statistics_follow_allocation),
        SCENARIO(hooks_hear_of_failed_allocations),
        SCENARIO(heap_limit_refuses_only_live_data),
        SCENARIO(address_limit_set_late_is_met_with_null),
    };
    return run_scenario(arguments[1], scenarios, COUNT(scenarios));
}
