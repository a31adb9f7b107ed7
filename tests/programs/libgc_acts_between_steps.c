/* What a libgc client does between the steps of a collection, or between young ones. It needs
 * Besom, and page_tracking=off so that a large heap is marked by a twin. */
#include "libgc_client.h"

#include <besom.h>
#include <gc/javaxfc.h>

static void *volatile held[MANY];
static GC_word disguised[MANY];
static unsigned deaths;

static void start_concurrent(void)
{
    GC_word before = GC_get_gc_no();
    scrub();
    GC_enable_incremental();
    GC_start_incremental_collection();
    CHECK(GC_get_gc_no() == before);
}

static void finish_concurrent(void)
{
    for (GC_word before = GC_get_gc_no(); GC_get_gc_no() == before;)
        GC_collect_a_little();
}

static void revive(void *object, void *index)
{
    held[(uintptr_t)index] = object;
    deaths++;
}

NOINLINE static void drop_mortals(void)
{
    EACH(i)
    {
        void *object = patterned(BLOCK_SIZE, i);
        GC_register_finalizer(object, revive, (void *)(uintptr_t)i, NULL, NULL);
        disguised[i] = GC_HIDE_POINTER(object);
    }
}

static void finalizing_all_revives_what_a_twin_found_dead(void)
{
    static void *volatile ballast;
    GC_disable();
    ballast = GC_MALLOC(8 * MB);
    drop_mortals();
    GC_enable();
    start_concurrent();
    GC_finalize_all();
    finish_concurrent();
    collect_and_reuse();
    CHECK(ballast);
    EACH(i) verify(held[i], BLOCK_SIZE, i);
}

static GC_ToggleRefStatus answer = GC_TOGGLE_REF_WEAK;

static GC_ToggleRefStatus ask(void *object)
{
    return answer;
}

NOINLINE static void add_toggles(void)
{
    EACH(i) CHECK(GC_toggleref_add(GC_REVEAL_POINTER(disguised[i]), 0) == GC_SUCCESS);
}

static void toggle_turns_strong_during_marking(void)
{
    GC_set_toggleref_func(ask);
    GC_disable();
    drop_mortals();
    add_toggles();
    GC_enable();
    start_concurrent();
    answer = GC_TOGGLE_REF_STRONG;
    finish_concurrent();
    collect();
    CHECK(deaths == 0);
}

static void link_is_cleared_before_its_freed_target_is_reused(void)
{
    static void *volatile successors[16 * MANY];
    EACH(i)
    {
        disguised[i] = GC_HIDE_POINTER(held[i] = GC_MALLOC(BLOCK_SIZE));
        GC_general_register_disappearing_link((void **)&disguised[i], held[i]);
    }
    collect();
    EACH(i) GC_free(held[i]);
    CHECK(besom_collect_young() == 0);
    for (size_t i = 0; i < COUNT(successors); i++)
        successors[i] = GC_MALLOC(BLOCK_SIZE);
    collect();
    EACH(i) CHECK(!disguised[i]);
}

int main(int count, char **arguments)
{
    const struct scenario scenarios[] = {
        SCENARIO(finalizing_all_revives_what_a_twin_found_dead),
        SCENARIO(toggle_turns_strong_during_marking),
        SCENARIO(link_is_cleared_before_its_freed_target_is_reused),
    };
    return run_scenario(arguments[1], scenarios, COUNT(scenarios));
}
