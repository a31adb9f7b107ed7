/* Scenarios in which the program takes part in collections: kinds, roots, marks and callbacks. */
#include "libgc_client.h"

#include <gc/gc_disclaim.h>
#include <gc/gc_gcj.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>

static void *volatile held[MANY];
static GC_word disguised[MANY];
static _Atomic unsigned deaths[2]; /* of objects that must stay, and of those that must go */

enum { KEPT, LOST };

static void count_death(void *object, void *which)
{
    deaths[(uintptr_t)which]++;
}

HELPER void *mortal(uintptr_t which)
{
    void *object = GC_MALLOC(BLOCK_SIZE);
    GC_register_finalizer_no_order(object, count_death, (void *)which, NULL, NULL);
    return object;
}

/* It allocates first, so that young collections come between a store and the full one. */
HELPER void expect_deaths(unsigned least)
{
    drop_objects(12 * MB);
    collect_and_reuse();
    collect();
    CHECK(deaths[KEPT] == 0);
    CHECK(deaths[LOST] >= least);
}

/* Makes the holders old, and then points a word of each to an object of either sort. */
HELPER void expect_only_first_word_to_keep(size_t shown, size_t hidden)
{
    collect();
    EACH(i)
    {
        ((void **)held[i])[shown] = mortal(KEPT);
        ((void **)held[i])[hidden] = mortal(LOST);
    }
    expect_deaths(MOST);
}

static void kind_with_a_length_hides_the_rest(void)
{
    int kind = (int)GC_new_kind(GC_new_free_list(), 2 * sizeof(void *) | GC_DS_LENGTH, 0, 1);
    EACH(i) held[i] = GC_generic_malloc(i % 10 ? 48 : 20000, kind);
    CHECK(GC_get_kind_and_size(held[0], NULL) == kind);
    expect_only_first_word_to_keep(1, 2);
}

static void typed_objects_and_arrays_show_only_their_pointers(void)
{
    GC_word bits[2] = { 0, 1 << 6 };
    GC_descr long_one = GC_make_descriptor(bits, 71);
    bits[0] = 1 << 1;
    GC_descr element = GC_make_descriptor(bits, 3);
    EACH(i)
    held[i] = i % 2 ? GC_malloc_explicitly_typed(800, long_one)
                    : GC_calloc_explicitly_typed(30, 3 * sizeof(void *), element);
    expect_only_first_word_to_keep(70, 69);
}

static void gcj_objects_follow_the_descriptor_of_their_type(void)
{
    static GC_word type[2] = { 0, 2 * sizeof(void *) | GC_DS_LENGTH };
    GC_init_gcj_malloc(0, NULL);
    EACH(i) held[i] = GC_gcj_malloc(32, type);
    expect_only_first_word_to_keep(1, 2);
}

static struct GC_ms_entry *mark_disguised(GC_word *object, struct GC_ms_entry *top,
                                          struct GC_ms_entry *limit, GC_word environment)
{
    /* An object on a free list has a link in its first word, and nothing else. */
    void *target = object[1] ? GC_REVEAL_POINTER(*(GC_word *)object[1]) : NULL;
    return GC_MARK_AND_PUSH(target, top, limit, NULL);
}

HELPER int kind_with_procedure(GC_mark_proc procedure)
{
    return (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(procedure), 0), 0, 1);
}

HELPER void disguise_mortals(uintptr_t which)
{
    EACH(i) disguised[i] = GC_HIDE_POINTER(mortal(which));
}

/* Nothing that a collector could watch changes in the old object. */
static void mark_procedure_sees_changes_outside_its_object(void)
{
    int kind = kind_with_procedure(mark_disguised);
    EACH(i)((void **)(held[i] = GC_generic_malloc(16, kind)))[1] = &disguised[i];
    collect();
    disguise_mortals(KEPT);
    EACH(i)((void **)held[i])[0] = mortal(LOST);
    expect_deaths(MOST);
}

static _Atomic unsigned long ticks;
static atomic_bool finished;
static unsigned calls;

static void *tick(void *unused)
{
    while (!finished)
        ticks++;
    return NULL;
}

static struct GC_ms_entry *expect_stillness(GC_word *object, struct GC_ms_entry *top,
                                            struct GC_ms_entry *limit, GC_word environment)
{
    unsigned long before = ticks;
    sched_yield();
    CHECK(ticks == before);
    calls++;
    return top;
}

static void mark_procedure_runs_in_a_stopped_world(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, tick, NULL) == 0);
    held[0] = GC_generic_malloc(16, kind_with_procedure(expect_stillness));
    /* Enough to mark for it to be done while the program runs. */
    for (unsigned i = 1; i < 20; i++)
        held[i] = memset(GC_MALLOC(MB), 1, MB);
    expect_deaths(0);
    finished = true;
    pthread_join(thread, NULL);
    CHECK(calls >= 2);
}

static GC_push_other_roots_proc push_threads;
static void **coroutine_stack;

static void push_coroutine_stack(void)
{
    GC_push_all_eager(coroutine_stack, coroutine_stack + MANY);
    if (push_threads)
        push_threads();
}

static void pushed_range_is_a_root(void)
{
    coroutine_stack = GC_MALLOC_ATOMIC(sizeof(void *) * 2 * MANY);
    memset(coroutine_stack, 0, sizeof(void *) * 2 * MANY);
    push_threads = GC_get_push_other_roots();
    GC_set_push_other_roots(push_coroutine_stack);
    collect();
    EACH(i) coroutine_stack[i] = mortal(KEPT);
    EACH(i) coroutine_stack[MANY + i] = mortal(LOST);
    expect_deaths(MOST);
}

static void excluded_range_keeps_nothing_and_its_neighbours_do(void)
{
    static void *table[3 * MANY];
    CHECK(GC_get_heap_size() > 0);
    GC_exclude_static_roots(table + MANY, table + 2 * MANY);
    EACH(i)
    {
        table[i] = mortal(KEPT);
        table[2 * MANY + i] = mortal(KEPT);
        table[MANY + i] = mortal(LOST);
        GC_general_register_disappearing_link(&table[MANY + i], table[MANY + i]);
    }
    expect_deaths(MOST);
    unsigned cleared = 0;
    EACH(i) cleared += !table[MANY + i];
    CHECK(cleared >= MOST);
}

static void *take_from_free_lists(void *unused)
{
    void *lists[GC_TINY_FREELISTS] = { 0 };
    void **chain = NULL;
    for (GC_word count = 1; count <= 200000; count++) {
        void **cell;
        GC_MALLOC_WORDS(cell, 3, lists);
        CHECK(cell && is_zero(cell, 3 * sizeof *cell));
        cell[0] = count % 1000 ? chain : NULL;
        cell[1] = (void *)count;
        chain = cell;
        for (GC_word at = count; count % 1000 == 999 && cell; cell = cell[0])
            CHECK(cell[1] == (void *)at--);
    }
    return NULL;
}

static void inline_free_lists_outlast_collections_by_other_threads(void)
{
    pthread_t threads[2];
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_create(&threads[i], NULL, take_from_free_lists, NULL) == 0);
    expect_deaths(0);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
}

static void finalized_objects_run_their_closure(void)
{
    static const struct GC_finalizer_closure closures[] = { { count_death, (void *)KEPT },
                                                            { count_death, (void *)LOST } };
    GC_init_finalized_malloc();
    EACH(i) held[i] = GC_finalized_malloc(24, &closures[KEPT]);
    EACH(i) CHECK(GC_finalized_malloc(24, &closures[LOST]));
    expect_deaths(MOST / 2);
    CHECK(deaths[LOST] <= MANY);
}

static GC_ToggleRefStatus ask_object(void *object)
{
    return *(char *)object ? GC_TOGGLE_REF_STRONG : GC_TOGGLE_REF_WEAK;
}

HELPER void add_toggles(uintptr_t which)
{
    EACH(i)
    {
        char *object = mortal(which);
        *object = (char)(which == KEPT);
        CHECK(GC_toggleref_add(object, 1) == GC_SUCCESS);
    }
}

static void toggle_keeps_its_object_only_while_strong(void)
{
    GC_set_toggleref_func(ask_object);
    add_toggles(KEPT);
    add_toggles(LOST);
    expect_deaths(MOST);
}

static unsigned events[GC_EVENT_POST_START_WORLD + 1];

static void note_event(GC_EventType event)
{
    if (event <= GC_EVENT_POST_START_WORLD)
        events[event]++;
}

static void *count_marked(void *count)
{
    EACH(i) * (unsigned *)count += GC_is_marked(GC_REVEAL_POINTER(disguised[i])) != 0;
    return NULL;
}

static void callbacks_hear_of_each_step_and_marks_can_be_read(void)
{
    unsigned marked = 0;
    EACH(i) disguised[i] = GC_HIDE_POINTER(held[i] = GC_MALLOC(BLOCK_SIZE));
    GC_set_on_collection_event(note_event);
    collect();
    for (size_t event = 0; event < COUNT(events); event++)
        CHECK(events[event] == 1);
    GC_call_with_alloc_lock(count_marked, &marked);
    CHECK(marked == MANY);
}

HELPER void *chain_of(int length)
{
    void **link = GC_MALLOC(16);
    if (length > 1)
        *link = chain_of(length - 1);
    GC_register_finalizer_ignore_self(link, count_death, (void *)LOST, NULL, NULL);
    return link;
}

static void allocation_alone_finalizes_whole_chains(void)
{
    EACH(i) chain_of(3);
    scrub();
    for (int round = 0; round < 100 && deaths[LOST] < 3 * MOST; round++)
        drop_objects(4 * MB);
    CHECK(deaths[LOST] >= 3 * MOST);
}

static void links_go_with_the_table_that_holds_them(void)
{
    enum { SLOTS = 10000 };
    for (int round = 0; round < 100; round++) {
        void **table = GC_MALLOC_ATOMIC(SLOTS * sizeof *table);
        for (int i = 0; i < SLOTS; i++)
            GC_general_register_disappearing_link(&table[i], table[i] = GC_MALLOC_ATOMIC(12));
    }
    size_t pages = 0;
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(fscanf(sizes, "%*u %zu", &pages) == 1 && pages * (size_t)getpagesize() < 20 * MB);
    fclose(sizes);
}

static void expanded_heap_is_counted_and_limited(void)
{
    size_t before = GC_get_heap_size();
    CHECK(GC_expand_hp(64 * MB));
    CHECK(GC_get_heap_size() >= before + 64 * MB && GC_get_free_bytes() >= 64 * MB);
    GC_set_max_heap_size(100 * MB);
    CHECK(!GC_expand_hp(64 * MB));
}

HELPER bool is_executable(const void *address)
{
    char line[512], access[5];
    uintptr_t start, end;
    FILE *maps = fopen("/proc/self/maps", "r");
    bool result = false;
    while (fgets(line, sizeof line, maps))
        if (sscanf(line, "%lx-%lx %4s", &start, &end, access) == 3 &&
            (uintptr_t)address - start < end - start)
            result = access[2] == 'x';
    fclose(maps);
    return result;
}

static void objects_can_be_executable(void)
{
    EACH(i) held[i] = GC_MALLOC(i % 10 ? 48 : 20000);
    collect();
    EACH(i) * (void **)held[i] = mortal(KEPT);
    EACH(i) mortal(LOST);
    expect_deaths(MOST);
    CHECK(is_executable(held[0]) && is_executable(held[MANY - 1]) && is_executable(GC_MALLOC(MB)));
}

int main(int count, char **arguments)
{
    const struct scenario scenarios[] = {
        SCENARIO(kind_with_a_length_hides_the_rest),
        SCENARIO(typed_objects_and_arrays_show_only_their_pointers),
        SCENARIO(gcj_objects_follow_the_descriptor_of_their_type),
        SCENARIO(mark_procedure_sees_changes_outside_its_object),
        SCENARIO(mark_procedure_runs_in_a_stopped_world),
        SCENARIO(pushed_range_is_a_root),
        SCENARIO(excluded_range_keeps_nothing_and_its_neighbours_do),
        SCENARIO(inline_free_lists_outlast_collections_by_other_threads),
        SCENARIO(finalized_objects_run_their_closure),
        SCENARIO(toggle_keeps_its_object_only_while_strong),
        SCENARIO(callbacks_hear_of_each_step_and_marks_can_be_read),
        SCENARIO(allocation_alone_finalizes_whole_chains),
        SCENARIO(links_go_with_the_table_that_holds_them),
        SCENARIO(expanded_heap_is_counted_and_limited),
        SCENARIO(objects_can_be_executable),
    };
    GC_set_pages_executable(count > 1 && strstr(arguments[1], "executable"));
    return run_scenario(arguments[1], scenarios, COUNT(scenarios));
}
