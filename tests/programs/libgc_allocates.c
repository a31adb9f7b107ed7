/* libgc's allocation, roots, statistics, hooks and threads. */
#include "libgc_client.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/resource.h>

static void *volatile held[MANY];
static const size_t sizes[] = {
    1, 15, 16, 32, 208, 255, 256, 1008, 1023, 1024, 4096, 16384, 70000
};

static void objects_are_cleared_even_when_reused(void)
{
    for (int round = 0; round < 300; round++) {
        for (size_t i = 0; i < COUNT(sizes); i++) {
            char *object = i % 2 ? GC_MALLOC(sizes[i]) : GC_MALLOC_IGNORE_OFF_PAGE(sizes[i]);
            CHECK(is_zero(object, sizes[i]) && (uintptr_t)object % 16 == 0);
            memset(object, 0xee, sizes[i]);
            if (round % 3 == 0)
                GC_FREE(object);
        }
    }
    CHECK(GC_MALLOC(0) != NULL && GC_get_gc_no() > 1);
}

static void base_and_size_describe_objects(void)
{
    for (size_t i = 0; i < COUNT(sizes); i++) {
        char *object = i % 2 ? GC_MALLOC(sizes[i]) : GC_MALLOC_ATOMIC(sizes[i]);
        CHECK(GC_base(object + sizes[i] / 2) == object && GC_base(object + sizes[i]) == object);
        CHECK(GC_size(object) >= sizes[i] && GC_size(object) <= 2 * sizes[i] + 16);
        CHECK(GC_is_heap_ptr(object));
    }
    CHECK(!GC_base((void *)held) && !GC_base(NULL) && !GC_is_heap_ptr((void *)held));
}

static size_t exact_size(unsigned i)
{
    return (size_t)16 << i % 8;
}

NOINLINE static void hold_only_ends(void)
{
    char **ends = GC_MALLOC(MANY * sizeof *ends);
    EACH(i)
    {
        ends[i] = (char *)patterned(exact_size(i), i) + exact_size(i);
        patterned(exact_size(i), 0);
    }
    held[0] = ends;
}

static void pointer_past_the_end_in_an_object_keeps(void)
{
    hold_only_ends();
    collect_and_reuse();
    for (unsigned i = 0; i < 20 * MANY; i++)
        patterned(exact_size(i), 0);
    EACH(i) verify(((char **)held[0])[i] - exact_size(i), exact_size(i), i);
}

static void realloc_keeps_contents_and_clears_growth(void)
{
    size_t size = 1;
    char *object = patterned(size, 1);
    for (unsigned step = 0; step < 2000; step++) {
        size_t next = step % 2 ? size * 3 / 4 + 1 : size < 100000 ? size * 3 / 2 + 3 : 5;
        object = GC_REALLOC(object, next);
        verify(object, next < size ? next : size, 1);
        CHECK(next <= size || is_zero(object + size, next - size));
        fill(object, size = next, 1);
    }
    CHECK(GC_REALLOC(object, 0) == NULL && is_zero(GC_REALLOC(NULL, 40), 40));

    char *data = GC_MALLOC_ATOMIC(size = 100);
    for (fill(data, size, 2); size < 2 * MB; fill(data, size *= 3, 2))
        verify(data = GC_REALLOC(data, 3 * size), size, 2);
}

static void aligned_objects_and_strings(void)
{
    void *object = NULL;
    for (size_t alignment = 8; alignment <= PAGE; alignment *= 2) {
        object = GC_memalign(alignment, 100);
        CHECK((uintptr_t)object % alignment == 0 && is_zero(object, 100));
        CHECK(GC_posix_memalign(&object, alignment, 5000) == 0);
        CHECK((uintptr_t)object % alignment == 0 && is_zero(object, 5000));
    }
    CHECK(GC_posix_memalign(&object, 24, 8) == EINVAL);
    CHECK(strcmp(GC_STRDUP("broom"), "broom") == 0 && GC_strdup(NULL) == NULL);
    CHECK(strcmp(GC_STRNDUP("broom", 3), "bro") == 0 && strcmp(GC_STRNDUP("ab", 9), "ab") == 0);
    unsigned count = 0;
    for (object = GC_malloc_many(40); object; object = GC_NEXT(object), count++)
        CHECK(GC_size(object) >= 40 && is_zero((void **)object + 1, 32));
    CHECK(count > 0);
}

static void *watchers[MANY];

/* Its watcher is cleared when it dies. */
static void *watched(unsigned i)
{
    void *object = patterned(BLOCK_SIZE, i);
    watchers[i] = (void *)GC_HIDE_POINTER(object);
    CHECK(GC_general_register_disappearing_link(&watchers[i], object) == GC_SUCCESS);
    return object;
}

static unsigned count_dead(void)
{
    unsigned dead = 0;
    collect();
    EACH(i) dead += !watchers[i];
    return dead;
}

NOINLINE static void fill_with_watched(void **slots)
{
    EACH(i) slots[i] = watched(i);
}

static void atomic_objects_keep_nothing_even_after_realloc(void)
{
    held[0] = GC_REALLOC(GC_MALLOC_ATOMIC(8), MANY * sizeof(void *));
    fill_with_watched(held[0]);
    CHECK(count_dead() >= MOST);
}

static GC_hidden_pointer hidden[MANY];

NOINLINE static void make_uncollectable(void)
{
    EACH(i)
    {
        void **object = GC_MALLOC_UNCOLLECTABLE(24);
        CHECK(is_zero(object, 24));
        object[2] = watched(i);
        hidden[i] = GC_HIDE_POINTER(i % 2 ? object : GC_REALLOC(object, 400));
    }
}

NOINLINE static void free_uncollectable(void)
{
    EACH(i)
    {
        void **object = GC_REVEAL_POINTER(hidden[i]);
        verify(object[2], BLOCK_SIZE, i);
        GC_FREE(object);
    }
}

static void uncollectable_objects_are_roots_until_freed(void)
{
    make_uncollectable();
    collect_and_reuse();
    CHECK(count_dead() == 0 && GC_get_non_gc_bytes() >= MANY * 24);
    free_uncollectable();
    CHECK(count_dead() >= MOST);
}

/* Besom only: libgc's count does not come back down as far. */
static void freeing_uncollectable_objects_uncounts_them(void)
{
    make_uncollectable();
    CHECK(GC_get_non_gc_bytes() > 0);
    free_uncollectable();
    CHECK(GC_get_non_gc_bytes() == 0);
}

static void added_roots_keep_objects(void)
{
    void **outside = malloc(MANY * sizeof(void *));
    GC_add_roots(outside, outside + MANY);
    fill_with_watched(outside);
    CHECK(count_dead() == 0);

    void **inside = held[0] = GC_MALLOC_ATOMIC(MANY * sizeof(void *));
    GC_add_roots(inside, inside + MANY);
    EACH(i) outside[i] = inside[i] = NULL;
    EACH(i) GC_unregister_disappearing_link(&watchers[i]);
    fill_with_watched(inside);
    drop_objects(20 * MB);
    GC_remove_roots(inside + 1, inside + MANY);
    CHECK(count_dead() == 0);
    GC_remove_roots(inside, inside + MANY);
    CHECK(count_dead() >= MOST);
}

NOINLINE static void fill_with_patterned(void **slots)
{
    EACH(i) slots[i] = patterned(BLOCK_SIZE, i);
}

/* As a coroutine's stack is carved from its thread's. */
static void added_roots_below_the_stack_pointer_keep_objects(void)
{
    void **slots = (void **)((uintptr_t)__builtin_frame_address(0) - MB);
    GC_add_roots(slots, slots + MANY);
    fill_with_patterned(slots);
    collect_and_reuse();
    EACH(i) verify(slots[i], BLOCK_SIZE, i);
}

/* The file lies beside the program, because /tmp may be in memory. */
static void added_roots_in_an_evicted_file_keep_objects(void)
{
    char program[PATH_MAX];
    CHECK(realpath("/proc/self/exe", program));
    int file = open(dirname(program), O_TMPFILE | O_RDWR, 0600);
    CHECK(file >= 0 && ftruncate(file, MB) == 0);
    void **slots = mmap(NULL, MB, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(slots != MAP_FAILED);
    GC_add_roots(slots, slots + MANY);
    fill_with_patterned(slots);
    CHECK(msync(slots, MB, MS_SYNC) == 0 && madvise(slots, MB, MADV_DONTNEED) == 0);
    CHECK(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0);
    collect_and_reuse();
    EACH(i) verify(slots[i], BLOCK_SIZE, i);
}

/* Besom only. */
static void malloc_memory_keeps_objects(void)
{
    fill_with_watched(held[0] = malloc(MANY * sizeof(void *)));
    drop_objects(20 * MB);
    CHECK(count_dead() == 0);
}

/* Large enough for its writes to be tracked, while glibc moves, trims and regrows it. */
static void *keep_in_moving_table(void *unused)
{
    enum { STRIDE = 2048, ENTRIES = 384 };
    void **table = calloc(ENTRIES * STRIDE, sizeof *table);
    memset(table, 1, ENTRIES * STRIDE * sizeof *table);
    for (unsigned i = 0; i < ENTRIES; i++)
        table[i * STRIDE] = patterned(BLOCK_SIZE, i);
    for (unsigned round = 0; round < 40; round++) {
        void *obstacle = must_alloc(round % 5 * MB + 1);
        CHECK(table = realloc(table, (ENTRIES + round % 7 * 300) * STRIDE * sizeof *table));
        for (unsigned i = round % 3; i < ENTRIES; i += 3) {
            verify(table[i * STRIDE], BLOCK_SIZE, i);
            table[i * STRIDE] = patterned(BLOCK_SIZE, i);
            drop_objects(4 * KB);
        }
        free(obstacle);
    }
    return NULL;
}

/* Besom only. */
static void malloc_memory_keeps_objects_while_it_moves(void)
{
    pthread_t thread = spawn(keep_in_moving_table, NULL);
    keep_in_moving_table(NULL);
    join(thread);
}

NOINLINE static void hold_every_other(void)
{
    EACH(i)
    {
        void *object = watched(i);
        held[i] = i % 2 ? object : NULL;
    }
}

static void a_root_does_not_keep_the_object_before(void)
{
    hold_every_other();
    unsigned dead = count_dead();
    CHECK(dead >= MOST / 2 && dead <= MANY / 2);
}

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

static void *keep_on_own_stack(void *argument)
{
    void *mine[BLOCKS];
    CHECK(GC_thread_is_registered());
    for (unsigned round = 0; round < 20; round++) {
        for (unsigned i = 0; i < BLOCKS; i++)
            mine[i] = patterned(BLOCK_SIZE, i);
        drop_objects(MB / 2);
        blocks_check(mine);
    }
    verify(argument, BLOCK_SIZE, 7);
    return patterned(BLOCK_SIZE, 8);
}

static void *register_then_work(void *unused)
{
    struct GC_stack_base base;
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
    CHECK(!GC_thread_is_registered() && GC_get_stack_base(&base) == GC_SUCCESS);
    CHECK((char *)base.mem_base > (char *)&base && (char *)base.mem_base < (char *)&base + MB);
    CHECK(GC_register_my_thread(&base) == GC_SUCCESS);
    CHECK(GC_register_my_thread(&base) == GC_DUPLICATE);
    keep_on_own_stack(patterned(BLOCK_SIZE, 7));
    CHECK(GC_unregister_my_thread() == GC_SUCCESS && !GC_thread_is_registered());
    return NULL;
}

static void *join_while_blocking(void *thread)
{
    return join(*(pthread_t *)thread);
}

static void threads_keep_their_arguments_stacks_and_results(void)
{
    pthread_t threads[4];
    GC_allow_register_threads();
    pthread_t foreign = spawn(register_then_work, NULL);
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, keep_on_own_stack, patterned(BLOCK_SIZE, 7)) == 0);
    GC_do_blocking(join_while_blocking, &foreign);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *result = NULL;
        collect_and_reuse();
        CHECK(pthread_join(threads[i], &result) == 0);
        verify(result, BLOCK_SIZE, 8);
    }
}

static atomic_bool finished;

/* Neighbours come and go, and only hidden pointers lead to any of them. */
static void *replace_uncollectable(void *seed)
{
    unsigned state = (uintptr_t)seed;
    GC_hidden_pointer mine[MANY] = { 0 };
    for (int step = 0; step < 50 * MANY; step++) {
        unsigned i = rand_r(&state) % MANY;
        void **object = mine[i] ? GC_REVEAL_POINTER(mine[i]) : NULL;
        if (object)
            verify(*object, BLOCK_SIZE, i);
        size_t size = sizeof *object + sizes[rand_r(&state) % (step % 50 ? 5 : COUNT(sizes))];
        if (object && step % 3 == 0) {
            object = GC_REALLOC(object, size);
        } else {
            GC_FREE(object);
            object = GC_MALLOC_UNCOLLECTABLE(size);
            *object = patterned(BLOCK_SIZE, i);
        }
        mine[i] = GC_HIDE_POINTER(object);
        drop_objects(KB / 2);
    }
    return NULL;
}

static void threads_replace_uncollectable_objects(void)
{
    pthread_t threads[3];
    for (uintptr_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, replace_uncollectable, (void *)i) == 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(GC_get_gc_no() > 0);
}

static void *identity(void *value)
{
    return value;
}

static void *allocate_until_finished(void *unused)
{
    while (!finished) {
        drop_objects(64 * KB);
        free(GC_call_with_alloc_lock(identity, malloc(100)));
    }
    return NULL;
}

/* Besom only: libgc would have to be asked before it starts. */
static void child_of_a_threaded_program_collects(void)
{
    pthread_t thread = spawn(allocate_until_finished, NULL);
    EACH(i) held[i] = patterned(BLOCK_SIZE, i);
    for (int round = 0; round < 10; round++) {
        int status = 0;
        pid_t child = fork();
        if (child == 0) {
            GC_word before = GC_get_gc_no();
            collect_and_reuse();
            EACH(i) verify(held[i], BLOCK_SIZE, i);
            _exit(GC_get_gc_no() == before);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    finished = true;
    join(thread);
}

int main(int count, char **arguments)
{
    const struct scenario scenarios[] = {
        SCENARIO(objects_are_cleared_even_when_reused),
        SCENARIO(base_and_size_describe_objects),
        SCENARIO(pointer_past_the_end_in_an_object_keeps),
        SCENARIO(realloc_keeps_contents_and_clears_growth),
        SCENARIO(aligned_objects_and_strings),
        SCENARIO(atomic_objects_keep_nothing_even_after_realloc),
        SCENARIO(uncollectable_objects_are_roots_until_freed),
        SCENARIO(freeing_uncollectable_objects_uncounts_them),
        SCENARIO(added_roots_keep_objects),
        SCENARIO(added_roots_below_the_stack_pointer_keep_objects),
        SCENARIO(added_roots_in_an_evicted_file_keep_objects),
        SCENARIO(malloc_memory_keeps_objects),
        SCENARIO(malloc_memory_keeps_objects_while_it_moves),
        SCENARIO(a_root_does_not_keep_the_object_before),
        SCENARIO(disabling_nests_and_stops_explicit_collections),
        SCENARIO(statistics_follow_allocation),
        SCENARIO(hooks_hear_of_failed_allocations),
        SCENARIO(heap_limit_refuses_only_live_data),
        SCENARIO(address_limit_set_late_is_met_with_null),
        SCENARIO(threads_keep_their_arguments_stacks_and_results),
        SCENARIO(threads_replace_uncollectable_objects),
        SCENARIO(child_of_a_threaded_program_collects),
    };
    return run_scenario(arguments[1], scenarios, COUNT(scenarios));
}
