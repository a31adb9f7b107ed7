/* libgc's finalizers and disappearing links. */
#include "libgc_client.h"

#include <setjmp.h>

struct node {
    struct node *next;
    unsigned id, depth;
    unsigned char pattern[24];
};

typedef void registrar(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);

enum { DEPTHS = 3 };

static unsigned runs[DEPTHS][MANY];
static void *volatile held[MANY];

static unsigned count_runs(unsigned depth)
{
    unsigned total = 0;
    EACH(i) total += runs[depth][i];
    return total;
}

static void note_run(void *object, void *data)
{
    const struct node *node = object;
    CHECK(runs[node->depth][node->id]++ == 0);
    verify(node->pattern, sizeof node->pattern, node->id);
    if (node->next)
        verify(node->next->pattern, sizeof node->pattern, node->id);
    if (data)
        verify(data, BLOCK_SIZE, node->id);
}

static struct node *node_new(unsigned id, unsigned depth, struct node *next)
{
    struct node *node = GC_NEW(struct node);
    *node = (struct node){ next, id, depth };
    fill(node->pattern, sizeof node->pattern, id);
    return node;
}

/* The head has depth 0. */
NOINLINE static void drop_chains(registrar *registrar, unsigned length, bool circular)
{
    EACH(i)
    {
        struct node *last = node_new(i, length - 1, NULL);
        struct node *head = last;
        registrar(last, note_run, patterned(BLOCK_SIZE, i), NULL, NULL);
        while (head->depth > 0) {
            head = node_new(i, head->depth - 1, head);
            registrar(head, note_run, NULL, NULL, NULL);
        }
        last->next = circular ? head : NULL;
    }
}

static void check_order(void)
{
    for (unsigned depth = 1; depth < DEPTHS; depth++)
        EACH(i) CHECK(runs[depth][i] <= runs[depth - 1][i]);
}

static void expect_one_step_a_collection(registrar *registrar)
{
    GC_disable();
    drop_chains(registrar, DEPTHS, false);
    GC_enable();
    for (unsigned depth = 0; depth < DEPTHS; depth++) {
        CHECK(count_runs(depth) == 0);
        collect();
        CHECK(count_runs(depth) >= MOST);
        check_order();
    }
}

static void ordered_finalizers_run_outside_in(void)
{
    expect_one_step_a_collection(GC_register_finalizer);
}

static void ignore_self_finalizers_are_ordered_too(void)
{
    expect_one_step_a_collection(GC_register_finalizer_ignore_self);
}

static void unordered_finalizers_all_run_even_in_cycles(void)
{
    drop_chains(GC_register_finalizer_no_order, DEPTHS, true);
    collect();
    for (unsigned depth = 0; depth < DEPTHS; depth++)
        CHECK(count_runs(depth) >= MOST);
}

static unsigned warnings;

static void count_warning(char *format, GC_word argument)
{
    warnings += strstr(format, "%p") && GC_base((void *)argument);
}

static void ordered_cycles_are_kept_with_a_warning(void)
{
    GC_set_warn_proc(count_warning);
    drop_chains(GC_register_finalizer, 1, true);
    drop_chains(GC_register_finalizer_ignore_self, 2, true);
    collect_and_reuse();
    collect();
    CHECK(count_runs(0) == 0 && count_runs(1) == 0 && warnings > 0);
}

static void ignore_self_passes_over_pointers_to_itself(void)
{
    drop_chains(GC_register_finalizer_ignore_self, 1, true);
    collect();
    CHECK(count_runs(0) >= MOST);
}

static void allocation_alone_runs_finalizers_in_order(void)
{
    drop_chains(GC_register_finalizer, DEPTHS, false);
    for (int round = 0; count_runs(0) < MOST; round++) {
        CHECK(round < 200);
        scrub();
        drop_objects(MB);
        check_order();
    }
}

static unsigned notifications;

static void count_notification(void)
{
    notifications++;
}

static void on_demand_finalizers_wait_and_notify_once(void)
{
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(count_notification);
    collect();
    CHECK(notifications == 0 && !GC_should_invoke_finalizers());
    GC_disable();
    drop_chains(GC_register_finalizer_no_order, 2, false);
    GC_enable();
    collect();
    GC_disable();
    drop_objects(MB);
    GC_enable();
    CHECK(notifications == 1 && GC_should_invoke_finalizers());
    collect_and_reuse();
    CHECK(count_runs(0) == 0);
    unsigned count = GC_invoke_finalizers();
    CHECK(count >= 2 * MOST && count == count_runs(0) + count_runs(1));
    CHECK(!GC_should_invoke_finalizers() && GC_invoke_finalizers() == 0);
}

static void must_not_run(void *object, void *data)
{
    fail("a finalizer ran that should not have");
}

NOINLINE static void replace_and_remove(void)
{
    GC_finalization_proc old_run = note_run;
    void *old_data = runs;
    EACH(i)
    {
        struct node *node = node_new(i, 0, NULL);
        GC_register_finalizer(node, must_not_run, &runs[0][i], &old_run, &old_data);
        CHECK(!old_run && !old_data);
        GC_register_finalizer_no_order(node, i % 2 ? note_run : NULL, NULL, &old_run, &old_data);
        CHECK(old_run == must_not_run && old_data == &runs[0][i]);
    }
    GC_register_finalizer(runs, must_not_run, NULL, &old_run, &old_data);
    CHECK(!old_run && !old_data);
}

static void registering_returns_the_old_finalizer(void)
{
    replace_and_remove();
    collect();
    CHECK(count_runs(0) >= MOST / 2 && count_runs(0) <= MANY / 2);
}

NOINLINE static void drop_own_data(void)
{
    EACH(i)
    {
        struct node *node = node_new(i, 0, NULL);
        GC_register_finalizer_no_order(node, must_not_run, node, NULL, NULL);
    }
}

static void finalizer_data_is_a_root(void)
{
    drop_own_data();
    drop_objects(20 * MB);
    collect();
}

static void register_on_partner(void *object, void *data)
{
    struct node *node = object;
    GC_finalization_proc old_run = note_run;
    runs[2][node->id]++;
    GC_register_finalizer_no_order(node->next, note_run, patterned(BLOCK_SIZE, node->id), &old_run,
                                   NULL);
    CHECK(!old_run);
    drop_objects(100 * KB);
}

NOINLINE static void drop_partners(void)
{
    EACH(i)
    {
        struct node *first = node_new(i, 0, node_new(i, 1, NULL));
        first->next->next = first;
        GC_register_finalizer_no_order(first, register_on_partner, NULL, NULL, NULL);
        GC_register_finalizer_no_order(first->next, register_on_partner, NULL, NULL, NULL);
    }
}

static void registering_again_leaves_a_queued_finalizer(void)
{
    drop_partners();
    for (int round = 0; round < 3; round++)
        collect();
    EACH(i) CHECK(runs[2][i] != 1);
    CHECK(count_runs(2) >= 2 * MOST && count_runs(0) >= MOST && count_runs(1) >= MOST);
}

static jmp_buf escape;

static void run_and_jump(void *object, void *data)
{
    note_run(object, data);
    longjmp(escape, 1);
}

NOINLINE static void drop_jumpers(void)
{
    EACH(i) GC_register_finalizer(node_new(i, 0, NULL), run_and_jump, NULL, NULL, NULL);
}

/* Besom only: libgc lets some calls go by first. */
static void finalizers_go_on_after_one_jumps_out(void)
{
    GC_disable();
    drop_jumpers();
    GC_enable();
    setjmp(escape);
    collect();
    CHECK(count_runs(0) >= MOST);
}

static void *short_links[MANY];
static void *long_links[MANY];

static unsigned count_cleared(void *const links[MANY])
{
    unsigned cleared = 0;
    EACH(i) cleared += !links[i];
    return cleared;
}

static void resurrect(void *object, void *data)
{
    struct node *node = object;
    CHECK(!short_links[node->id] && long_links[node->id]);
    held[node->id] = node;
}

NOINLINE static void drop_linked(void)
{
    EACH(i)
    {
        struct node *node = node_new(i, 0, NULL);
        short_links[i] = long_links[i] = (void *)GC_HIDE_POINTER(node);
        CHECK(GC_general_register_disappearing_link(&short_links[i], node) == GC_SUCCESS);
        CHECK(GC_register_long_link(&long_links[i], node) == GC_SUCCESS);
        GC_register_finalizer(node, resurrect, NULL, NULL, NULL);
    }
}

static void long_links_outlast_resurrection(void)
{
    drop_linked();
    collect();
    collect();
    CHECK(count_cleared(short_links) >= MOST && count_cleared(long_links) == 0);
    EACH(i) held[i] = NULL;
    collect();
    CHECK(count_cleared(long_links) >= MOST);
}

NOINLINE static void rearrange_links(void)
{
    EACH(i)
    {
        void **from = &short_links[i];
        void **to = &long_links[i];
        *from = *to = runs;
        CHECK(GC_move_disappearing_link(from, to) == GC_NOT_FOUND);
        held[i] = GC_MALLOC(100);
        CHECK(GC_general_register_disappearing_link(from, held[i]) == GC_SUCCESS);
        CHECK(GC_general_register_disappearing_link(from, node_new(i, 0, NULL)) == GC_DUPLICATE);
        CHECK(GC_general_register_disappearing_link(to, node_new(i, 0, NULL)) == GC_SUCCESS);
        CHECK(GC_move_disappearing_link(from, to) == GC_DUPLICATE);
        CHECK(!GC_unregister_long_link(to) && GC_move_long_link(to, from) == GC_NOT_FOUND);
        CHECK(GC_unregister_disappearing_link(to) && !GC_unregister_disappearing_link(to));
        CHECK(GC_move_disappearing_link(from, from) == GC_SUCCESS);
        CHECK(GC_move_disappearing_link(from, to) == GC_SUCCESS);
    }
}

static void links_can_be_replaced_moved_and_removed(void)
{
    GC_disable();
    rearrange_links();
    GC_enable();
    collect();
    CHECK(count_cleared(short_links) == 0 && count_cleared(long_links) >= MOST);
    EACH(i) CHECK(GC_unregister_disappearing_link(&long_links[i]) == !!long_links[i]);
}

NOINLINE static void drop_cycles_with_links(void)
{
    EACH(i)
    {
        struct node *first = node_new(i, 0, node_new(i, 1, NULL));
        first->next->next = first;
        CHECK(GC_register_disappearing_link((void **)&first->next->next) == GC_SUCCESS);
        GC_register_finalizer(first, note_run, NULL, NULL, NULL);
        GC_register_finalizer(first->next, note_run, NULL, NULL, NULL);
    }
}

static void a_link_breaks_a_cycle_before_ordering(void)
{
    GC_disable();
    drop_cycles_with_links();
    GC_enable();
    collect();
    CHECK(count_runs(0) >= MOST && count_runs(1) == 0);
    collect();
    CHECK(count_runs(1) >= MOST);
}

NOINLINE static void drop_link_holders(void)
{
    EACH(i)
    {
        held[i] = node_new(i, 0, NULL);
        CHECK(GC_general_register_disappearing_link(GC_MALLOC_ATOMIC(BLOCK_SIZE), held[i]) == 0);
    }
}

static void a_link_dies_with_the_object_that_it_lies_in(void)
{
    static void *volatile successors[20 * MANY];
    drop_link_holders();
    collect();
    for (unsigned i = 0; i < COUNT(successors); i++)
        fill(successors[i] = GC_MALLOC_ATOMIC(BLOCK_SIZE), BLOCK_SIZE, i);
    EACH(i) held[i] = NULL;
    collect();
    for (unsigned i = 0; i < COUNT(successors); i++)
        verify(successors[i], BLOCK_SIZE, i);
}

/* A third are given a new object, a third are put to another use, and the rest are moved. */
NOINLINE static void free_linked(void)
{
    EACH(i)
    {
        void **link = &short_links[i];
        void *object = GC_MALLOC_ATOMIC(BLOCK_SIZE);
        CHECK(GC_general_register_disappearing_link(link, object) == GC_SUCCESS);
        *link = long_links[i] = runs;
        held[i] = object;
    }
    EACH(i)
    {
        void **link = &short_links[i];
        GC_FREE(held[i]);
        held[i] = i % 3 ? NULL : node_new(i, 0, NULL);
        if (i % 3 == 0)
            CHECK(GC_general_register_disappearing_link(link, held[i]) == GC_DUPLICATE);
        else if (i % 3 == 1)
            CHECK(GC_unregister_disappearing_link(link));
        else
            CHECK(GC_move_disappearing_link(link, &long_links[i]) == GC_SUCCESS);
    }
}

static void a_link_to_a_freed_object_waits_for_a_collection(void)
{
    GC_disable();
    free_linked();
    CHECK(count_cleared(short_links) == 0 && count_cleared(long_links) == 0);
    GC_enable();
    collect();
    CHECK(count_cleared(short_links) == 0 && count_cleared(long_links) >= MOST / 3);
}

static atomic_bool finished;

/* Under the command, malloc starts collections too. */
static void *allocate_until_finished(void *unused)
{
    while (!finished) {
        drop_objects(100 * KB);
        for (int i = 0; i < 100; i++)
            free(must_alloc(KB + 100 * i));
        GC_gcollect();
    }
    return NULL;
}

static void *reveal_slowly(void *link)
{
    GC_hidden_pointer hidden = *(volatile GC_hidden_pointer *)link;
    usleep(200);
    __asm__ volatile("" : "+r"(hidden));
    CHECK(hidden == *(volatile GC_hidden_pointer *)link);
    return hidden ? GC_REVEAL_POINTER(hidden) : NULL;
}

NOINLINE static void drop_one_linked(unsigned i)
{
    void *object = patterned(BLOCK_SIZE, i);
    short_links[i] = (void *)GC_HIDE_POINTER(object);
    GC_general_register_disappearing_link(&short_links[i], object);
}

static void links_stay_while_the_allocation_lock_is_held(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, allocate_until_finished, NULL) == 0);
    EACH(i)
    {
        drop_one_linked(i);
        scrub();
        void *object = GC_call_with_alloc_lock(reveal_slowly, &short_links[i]);
        if (object)
            verify(object, BLOCK_SIZE, i);
    }
    collect();
    CHECK(count_cleared(short_links) >= MOST);
    finished = true;
    CHECK(pthread_join(thread, NULL) == 0);
}

static void *leak_from_malloc(void *unused)
{
    scrub();
    make_garbage(30 * MB);
    return NULL;
}

static void malloc_under_the_allocation_lock_clears_no_link(void)
{
    GC_disable();
    EACH(i) drop_one_linked(i);
    GC_enable();
    GC_call_with_alloc_lock(leak_from_malloc, NULL);
    CHECK(count_cleared(short_links) == 0);
    collect();
    CHECK(count_cleared(short_links) >= MOST);
}

int main(int count, char **arguments)
{
    const struct scenario scenarios[] = {
        SCENARIO(ordered_finalizers_run_outside_in),
        SCENARIO(ignore_self_finalizers_are_ordered_too),
        SCENARIO(unordered_finalizers_all_run_even_in_cycles),
        SCENARIO(ordered_cycles_are_kept_with_a_warning),
        SCENARIO(ignore_self_passes_over_pointers_to_itself),
        SCENARIO(allocation_alone_runs_finalizers_in_order),
        SCENARIO(on_demand_finalizers_wait_and_notify_once),
        SCENARIO(registering_returns_the_old_finalizer),
        SCENARIO(finalizer_data_is_a_root),
        SCENARIO(registering_again_leaves_a_queued_finalizer),
        SCENARIO(finalizers_go_on_after_one_jumps_out),
        SCENARIO(long_links_outlast_resurrection),
        SCENARIO(links_can_be_replaced_moved_and_removed),
        SCENARIO(a_link_breaks_a_cycle_before_ordering),
        SCENARIO(a_link_dies_with_the_object_that_it_lies_in),
        SCENARIO(a_link_to_a_freed_object_waits_for_a_collection),
        SCENARIO(links_stay_while_the_allocation_lock_is_held),
        SCENARIO(malloc_under_the_allocation_lock_clears_no_link),
    };
    return run_scenario(arguments[1], scenarios, COUNT(scenarios));
}
