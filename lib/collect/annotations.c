#include "collect/annotations.h"

#include "base/list.h"
#include "heap/block.h"
#include "heap/cards.h"
#include "os/address_map.h"
#include "os/metadata.h"
#include "os/vector.h"

struct annotation {
    uintptr_t block;
    size_t pins;
    struct finalizer finalizer;
    bool due;
    struct link link;      /* in one of the three lists below */
    struct link weaks;     /* the weak references to this block */
    struct link weak_link; /* if this block is a weak reference: its place in that list */
};

struct lock annotations_lock;
static struct address_map by_block;

/* Those changed since the last collection. The rest speak only of old blocks, so a young collection
 * passes over them. */
static struct link recent = { &recent, &recent };
static struct link settled = { &settled, &settled };
static struct link due = { &due, &due };

static VECTOR(struct range) open_writes;
static size_t unrecorded_writes;

#define FOR_EACH_ANNOTATION(annotation, list)                                              \
    for (struct annotation *annotation = annotation_at((list)->next), *next;               \
         &(annotation)->link != (list) && (next = annotation_at((annotation)->link.next)); \
         (annotation) = next)

static struct annotation *annotation_at(struct link *link)
{
    return LIST_ENTRY(link, struct annotation, link);
}

static struct annotation *find(uintptr_t block)
{
    uintptr_t *value = address_map_find(&by_block, block);
    return value ? (struct annotation *)*value : NULL;
}

static void move_to(struct annotation *annotation, struct link *list)
{
    list_remove(&annotation->link);
    list_push(list, &annotation->link);
}

static struct annotation *create(uintptr_t block)
{
    struct annotation *annotation = metadata_allocate(sizeof *annotation);
    if (!annotation)
        return NULL;
    if (!address_map_put(&by_block, block, (uintptr_t)annotation)) {
        metadata_free(annotation, sizeof *annotation);
        return NULL;
    }
    annotation->block = block;
    list_init(&annotation->link);
    list_init(&annotation->weaks);
    list_init(&annotation->weak_link);
    blocks_add_flags((struct range){ block, block + 1 }, FLAG_ANNOTATED);
    return annotation;
}

static struct annotation *open_for_change(uintptr_t block)
{
    struct annotation *annotation = find(block);
    if (!annotation)
        annotation = create(block);
    if (annotation && !annotation->due)
        move_to(annotation, &recent);
    return annotation;
}

static void clear_weak(struct annotation *weak)
{
    STORE_RELAXED(((struct besom_weak *)weak->block)->target, NULL);
    list_remove(&weak->weak_link);
    list_init(&weak->weak_link);
}

static void clear_weaks(struct annotation *annotation)
{
    while (!list_is_empty(&annotation->weaks))
        clear_weak(LIST_ENTRY(annotation->weaks.next, struct annotation, weak_link));
}

static void destroy(struct annotation *annotation)
{
    clear_weaks(annotation);
    if (!list_is_empty(&annotation->weak_link))
        clear_weak(annotation);
    list_remove(&annotation->link);
    address_map_remove(&by_block, annotation->block);
    metadata_free(annotation, sizeof *annotation);
}

static void destroy_if_empty(struct annotation *annotation)
{
    if (!annotation->pins && !annotation->finalizer.run && list_is_empty(&annotation->weaks) &&
        list_is_empty(&annotation->weak_link))
        destroy(annotation);
}

bool annotations_pin(uintptr_t block)
{
    lock_acquire(&annotations_lock);
    struct annotation *annotation = open_for_change(block);
    if (annotation)
        annotation->pins++;
    lock_release(&annotations_lock);
    return annotation;
}

void annotations_unpin(uintptr_t block)
{
    lock_acquire(&annotations_lock);
    struct annotation *annotation = find(block);
    if (annotation && annotation->pins) {
        annotation->pins--;
        destroy_if_empty(annotation);
    }
    lock_release(&annotations_lock);
}

bool annotations_add_weak(struct besom_weak *weak, uintptr_t block)
{
    lock_acquire(&annotations_lock);
    struct annotation *target = open_for_change(block);
    struct annotation *own = target ? open_for_change((uintptr_t)weak) : NULL;
    if (own)
        list_push(&target->weaks, &own->weak_link);
    lock_release(&annotations_lock);
    return own;
}

static void set_finalizer(struct annotation *annotation, struct finalizer finalizer)
{
    annotation->finalizer = finalizer;
    annotation->due = false;
    move_to(annotation, &recent);
    destroy_if_empty(annotation);
}

bool annotations_set_finalizer(uintptr_t block, struct finalizer finalizer)
{
    lock_acquire(&annotations_lock);
    struct annotation *annotation = open_for_change(block);
    if (annotation)
        set_finalizer(annotation, finalizer);
    lock_release(&annotations_lock);
    return annotation;
}

void *annotations_take_due(struct finalizer *finalizer)
{
    void *block = NULL;
    lock_acquire(&annotations_lock);
    if (!list_is_empty(&due)) {
        struct annotation *annotation = annotation_at(due.previous);
        block = (void *)annotation->block;
        *finalizer = annotation->finalizer;
        set_finalizer(annotation, (struct finalizer){ NULL, NULL });
    }
    lock_release(&annotations_lock);
    return block;
}

bool annotations_exist(void)
{
    return LOAD_RELAXED(by_block.count);
}

void annotations_forget(uintptr_t block)
{
    lock_acquire(&annotations_lock);
    struct annotation *annotation = find(block);
    if (annotation)
        destroy(annotation);
    lock_release(&annotations_lock);
}

bool annotations_begin_write(struct range range)
{
    lock_acquire(&annotations_lock);
    bool added = VECTOR_PUSH(open_writes, range);
    unrecorded_writes += !added;
    lock_release(&annotations_lock);
    return added;
}

bool annotations_end_write(struct range range)
{
    lock_acquire(&annotations_lock);
    size_t i = open_writes.count;
    while (i > 0 && (open_writes.items[i - 1].start != range.start ||
                     open_writes.items[i - 1].end != range.end))
        i--;
    if (i > 0)
        open_writes.items[i - 1] = open_writes.items[--open_writes.count];
    bool unrecorded = i == 0 && unrecorded_writes > 0;
    unrecorded_writes -= unrecorded;
    lock_release(&annotations_lock);
    return !unrecorded;
}

static void mark_pinned(struct marker *marker, struct link *list)
{
    FOR_EACH_ANNOTATION(annotation, list)
    if (annotation->pins)
        marker_mark(marker, annotation->block);
}

static void mark_for_finalizers(struct marker *marker, struct link *list)
{
    FOR_EACH_ANNOTATION(annotation, list)
    {
        marker_mark(marker, annotation->block);
        marker_mark(marker, (uintptr_t)annotation->finalizer.data);
    }
}

void annotations_mark_roots(struct marker *marker, bool young)
{
    /* An open range counts as written now, and will again when it ends. */
    for (size_t i = 0; i < open_writes.count; i++)
        cards_dirty(open_writes.items[i]);
    mark_pinned(marker, &recent);
    if (!young) {
        mark_pinned(marker, &settled);
        mark_for_finalizers(marker, &due);
    }
}

static bool is_unmarked(uintptr_t address)
{
    struct block block;
    return block_find(address & ADDRESS_MASK, &block) && *block.state & marking.unmarked_states;
}

/* Settles the annotations of marked blocks. A finalizer's data lives as long as its block, but does
 * not keep that block. True if it marked anything. */
static bool settle_marked(struct marker *marker)
{
    bool marked_more = false;
    FOR_EACH_ANNOTATION(annotation, &recent)
    {
        if (is_unmarked(annotation->block))
            continue;
        if (is_unmarked((uintptr_t)annotation->finalizer.data)) {
            marker_mark(marker, (uintptr_t)annotation->finalizer.data);
            marked_more = true;
        }
        move_to(annotation, &settled);
    }
    return marked_more;
}

void annotations_resolve(struct marker *marker, bool young, void (*drain)(void))
{
    if (!young)
        list_splice(&recent, &settled);
    while (settle_marked(marker))
        drain();
    if (marking.failed)
        return;

    struct link newly_due;
    list_init(&newly_due);
    FOR_EACH_ANNOTATION(annotation, &recent)
    {
        clear_weaks(annotation);
        annotation->due = annotation->finalizer.run;
        if (annotation->due)
            move_to(annotation, &newly_due);
    }
    mark_for_finalizers(marker, &newly_due);
    drain();
    list_splice(&due, &newly_due);

    settle_marked(marker);
    FOR_EACH_ANNOTATION(annotation, &recent)
    if (!marking.failed)
        destroy(annotation);
}
