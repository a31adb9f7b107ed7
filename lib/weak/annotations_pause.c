/* What a pause does with annotations.
 *
 * When marking ends, an unmarked block first loses its weak references and short links. Then what
 * ordered finalizers reach is marked, so that it waits. The finalizers of blocks still unmarked
 * become due, and what they reach is marked. The rest is dead, and loses its long links; but
 * what has a disclaim procedure stays until that has run. */
#include "heap/block.h"
#include "weak/added_roots.h"
#include "weak/annotation_record.h"
#include "weak/disappearing_links.h"
#include "weak/guest_finalizers.h"
#include "weak/uncollectable.h"

enum { SETTLED_AT_A_TIME = 512 };

#define FOR_EACH_ANNOTATION(annotation, list)                                              \
    for (struct annotation *annotation = annotation_at((list)->next), *next;               \
         &(annotation)->link != (list) && (next = annotation_at((annotation)->link.next)); \
         (annotation) = next)

static void mark_held(struct marker *marker, struct link *list)
{
    FOR_EACH_ANNOTATION(annotation, list)
    {
        if (annotation->pins)
            marker_mark(marker, annotation->block);
    }
}

static void mark_for_finalizers(struct marker *marker, struct link *list)
{
    FOR_EACH_ANNOTATION(annotation, list)
    {
        marker_mark(marker, annotation->block);
        marker_follow(marker, (uintptr_t)annotation->due.data);
        marker_follow(marker, (uintptr_t)annotation->finalizer.data);
    }
}

void annotations_unsettle(void)
{
    guest_finalizers_unsettle();
    disappearing_links_unsettle();
}

void annotations_start_pass(void)
{
    lock_take(LOCK_ANNOTATIONS);
    guest_finalizers_start_pass();
    disappearing_links_start_pass();
    lock_give(LOCK_ANNOTATIONS);
}

bool annotations_settle_some(struct marker *marker)
{
    lock_take(LOCK_ANNOTATIONS);
    bool is_over = guest_finalizers_settle_some(marker, SETTLED_AT_A_TIME) &&
                   disappearing_links_settle_some(SETTLED_AT_A_TIME);
    lock_give(LOCK_ANNOTATIONS);
    return is_over;
}

void annotations_mark_roots(struct marker *marker, bool young, bool may_leave_some)
{
    annotations_dirty_open_writes();
    added_roots_mark(marker);
    uncollectable_mark(marker, young);
    mark_held(marker, &annotations.recent);
    if (!young)
        mark_held(marker, &annotations.settled);
    if (!young)
        mark_for_finalizers(marker, &annotations.due);
    if (!may_leave_some)
        guest_finalizers_mark_roots(marker);
}

static bool is_unmarked(uintptr_t address)
{
    return state_at(address & ADDRESS_MASK) & marking.unmarked_states;
}

static bool leads_to_unmarked(uintptr_t word)
{
    return is_unmarked(word) || (block_may_end_at(word & ADDRESS_MASK) && is_unmarked(word - 1));
}

/* Settles the annotations of marked blocks. A finalizer's data lives as long as its block, but does
 * not keep that block. True if it marked anything. */
static bool settle_marked(struct marker *marker)
{
    bool marked_more = false;
    FOR_EACH_ANNOTATION(annotation, &annotations.recent)
    {
        if (is_unmarked(annotation->block))
            continue;
        if (leads_to_unmarked((uintptr_t)annotation->finalizer.data)) {
            marker_follow(marker, (uintptr_t)annotation->finalizer.data);
            marked_more = true;
        }
        annotation_move_to(annotation, &annotations.settled);
    }
    return marked_more;
}

static void settle_all_marked(struct marker *marker, void (*drain)(void))
{
    while (settle_marked(marker))
        drain();
}

static void queue_finalizers(struct marker *marker)
{
    FOR_EACH_ANNOTATION(annotation, &annotations.recent)
    {
        if (!annotation->finalizer.run)
            continue;
        annotation->due = annotation->finalizer;
        annotation->finalizer = (struct finalizer){ 0 };
        marker_mark(marker, annotation->block);
        marker_follow(marker, (uintptr_t)annotation->due.data);
        annotation_move_to(annotation, &annotations.due);
    }
}

static void spare_all(struct marker *marker, void (*drain)(void))
{
    mark_for_finalizers(marker, &annotations.recent);
    guest_finalizers_spare(marker);
    disappearing_links_spare(marker);
    drain();
    settle_marked(marker);
}

/* False if the marking has failed. */
static bool make_finalizers_due(struct marker *marker, void (*drain)(void))
{
    if (guest_finalizers_exist()) {
        guest_finalizers_order(marker, drain);
        settle_all_marked(marker, drain);
    }
    if (marking.failed)
        return false;
    queue_finalizers(marker);
    guest_finalizers_queue(SERIES_FINALIZERS, marker, drain);
    return !marking.failed;
}

void annotations_resolve(struct marker *marker, bool young, void (*drain)(void))
{
    if (!young)
        list_splice(&annotations.recent, &annotations.settled);
    settle_all_marked(marker, drain);
    bool is_revealing = annotation_signals.revealing;
    if (is_revealing)
        spare_all(marker, drain);
    if (marking.failed)
        return;

    FOR_EACH_ANNOTATION(annotation, &annotations.recent)
    annotation_clear_weaks(annotation);
    if (!is_revealing)
        disappearing_links_clear(false);
    if (!make_finalizers_due(marker, drain))
        return;
    if (!is_revealing)
        disappearing_links_clear(true);
    if (guest_finalizers_count(SERIES_DISCLAIMERS, false))
        guest_finalizers_queue(SERIES_DISCLAIMERS, marker, drain);
    settle_all_marked(marker, drain);
    if (marking.failed)
        return;

    disappearing_links_conclude();
    FOR_EACH_ANNOTATION(annotation, &annotations.recent)
    annotation_destroy(annotation);
}
