/* What a pause does with annotations.
 *
 * When marking ends, an unmarked block first loses its weak references and short links. Then what
 * ordered finalizers reach is marked, so that it waits. The finalizers of blocks still unmarked
 * become due, and what they reach is marked. The rest is dead, and loses its long links. */
#include "heap/block.h"
#include "weak/added_roots.h"
#include "weak/annotation_record.h"
#include "weak/uncollectable.h"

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
        if (annotation->finalizer.rule != FINALIZE_NATIVE && annotation->finalizer.data)
            marker_follow(marker, (uintptr_t)annotation->finalizer.data);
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

void annotations_mark_roots(struct marker *marker, bool young)
{
    marking.is_libgc_object = annotations_is_libgc_object;
    annotations_dirty_open_writes();
    added_roots_mark(marker);
    uncollectable_mark(marker, young);
    mark_held(marker, &annotations.recent);
    if (!young)
        mark_held(marker, &annotations.settled);
    for (size_t i = 0; i < COUNT_OF(annotations.due) && (!young || annotations.due_have_changed);
         i++)
        mark_for_finalizers(marker, &annotations.due[i]);
    annotations.due_have_changed = false;
}

static bool is_unmarked(uintptr_t address)
{
    struct block block;
    return block_find(address & ADDRESS_MASK, &block) && *block.state & marking.unmarked_states;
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

/* Marks what the block points to, but not the block. True if it marked anything. */
static bool mark_successors(struct marker *marker, const struct annotation *annotation)
{
    struct block block;
    if (!block_find(annotation->block, &block) || block.kind == BESOM_DATA)
        return false;
    bool marked = false;
    for (uintptr_t at = block.range.start; at < block.range.end; at += sizeof(uintptr_t)) {
        uintptr_t word = word_at(at) & ADDRESS_MASK;
        if (is_unmarked(word) && (annotation->finalizer.rule == FINALIZE_ORDERED ||
                                  !range_contains(block.range, word))) {
            marker_mark(marker, word);
            marked = true;
        }
    }
    return marked;
}

/* Afterwards, a block is unmarked only if no block with an ordered finalizer reaches it. */
static void order_finalizers(struct marker *marker, void (*drain)(void))
{
    FOR_EACH_ANNOTATION(annotation, &annotations.recent)
    {
        if (annotation->finalizer.rule < FINALIZE_ORDERED || !is_unmarked(annotation->block) ||
            !mark_successors(marker, annotation))
            continue;
        drain();
        if (!is_unmarked(annotation->block))
            annotation_signals.cycle = ~annotation->block;
    }
    settle_all_marked(marker, drain);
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
        annotation_move_to(annotation, &annotations.due[annotation->due.rule != FINALIZE_NATIVE]);
    }
    annotations_publish_queue();
}

static void spare_all(struct marker *marker, void (*drain)(void))
{
    mark_for_finalizers(marker, &annotations.recent);
    drain();
    settle_marked(marker);
}

void annotations_resolve(struct marker *marker, bool young, void (*drain)(void))
{
    if (!young)
        list_splice(&annotations.recent, &annotations.settled);
    settle_all_marked(marker, drain);
    if (annotation_signals.revealing)
        spare_all(marker, drain);
    else
        annotations_clear_deferred_links();
    if (marking.failed)
        return;

    FOR_EACH_ANNOTATION(annotation, &annotations.recent)
    {
        annotation_clear_weaks(annotation);
        annotation_clear_links(annotation, false);
    }
    order_finalizers(marker, drain);
    if (marking.failed)
        return;
    queue_finalizers(marker);
    drain();

    settle_marked(marker);
    FOR_EACH_ANNOTATION(annotation, &annotations.recent)
    if (!marking.failed)
        annotation_destroy(annotation);
}
