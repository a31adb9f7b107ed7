#include "collect/annotations.h"

#include "collect/added_roots.h"
#include "collect/annotation_record.h"
#include "heap/block.h"
#include "heap/cards.h"
#include "os/address_map.h"
#include "os/metadata.h"
#include "os/vector.h"

struct annotation_signals annotation_signals;
struct lock annotations_lock;
static struct address_map by_block;

/* Those changed since the last collection. The rest speak only of old blocks, so a young collection
 * passes over them. */
static struct link recent = { &recent, &recent };
static struct link settled = { &settled, &settled };
static struct link due[2] = { { &due[0], &due[0] }, { &due[1], &due[1] } }; /* native; libgc's */
static bool due_have_changed; /* one has a new finalizer, whose data may be young */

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
    list_init(&annotation->links_to);
    list_init(&annotation->links_in);
    struct block found;
    if (!block_find(block, &found) || !(found.flags & FLAG_ANNOTATED))
        blocks_add_flags((struct range){ block, block + 1 }, FLAG_ANNOTATED);
    return annotation;
}

struct annotation *annotation_open(uintptr_t block)
{
    struct annotation *annotation = find(block);
    if (!annotation)
        annotation = create(block);
    if (annotation && !annotation->due.run)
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
    annotation_drop_links(annotation);
    annotation_clear_links(annotation, true);
    if (!list_is_empty(&annotation->weak_link))
        clear_weak(annotation);
    list_remove(&annotation->link);
    address_map_remove(&by_block, annotation->block);
    metadata_free(annotation, sizeof *annotation);
}

void annotation_close(struct annotation *annotation)
{
    if (!annotation->pins && !annotation->finalizer.run && !annotation->due.run &&
        list_is_empty(&annotation->weaks) && list_is_empty(&annotation->weak_link) &&
        list_is_empty(&annotation->links_to) && list_is_empty(&annotation->links_in))
        destroy(annotation);
}

bool annotations_pin(uintptr_t block)
{
    lock_acquire(&annotations_lock);
    struct annotation *annotation = annotation_open(block);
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
        annotation_close(annotation);
    }
    lock_release(&annotations_lock);
}

bool annotations_is_pinned(uintptr_t block)
{
    lock_acquire(&annotations_lock);
    const struct annotation *annotation = find(block);
    bool pinned = annotation && annotation->pins;
    lock_release(&annotations_lock);
    return pinned;
}

bool annotations_add_weak(struct besom_weak *weak, uintptr_t block)
{
    lock_acquire(&annotations_lock);
    struct annotation *target = annotation_open(block);
    struct annotation *own = target ? annotation_open((uintptr_t)weak) : NULL;
    if (own)
        list_push(&target->weaks, &own->weak_link);
    lock_release(&annotations_lock);
    return own;
}

static void leave_queue(struct annotation *annotation)
{
    annotation->due = (struct finalizer){ 0 };
    move_to(annotation, &recent);
    annotation_close(annotation);
}

bool annotations_set_finalizer(uintptr_t block, struct finalizer finalizer)
{
    lock_acquire(&annotations_lock);
    struct annotation *annotation = annotation_open(block);
    if (annotation) {
        annotation->finalizer = finalizer;
        leave_queue(annotation);
    }
    lock_release(&annotations_lock);
    return annotation;
}

bool annotations_exchange_finalizer(uintptr_t block, struct finalizer *finalizer)
{
    struct finalizer wanted = *finalizer;
    lock_acquire(&annotations_lock);
    struct annotation *annotation = wanted.run ? annotation_open(block) : find(block);
    *finalizer = annotation ? annotation->finalizer : (struct finalizer){ 0 };
    if (annotation) {
        annotation->finalizer = wanted;
        due_have_changed |= annotation->due.run != NULL;
        annotation_close(annotation);
    }
    lock_release(&annotations_lock);
    return annotation || !wanted.run;
}

static void publish_queue(void)
{
    annotation_signals.libgc_finalizers_are_due = !list_is_empty(&due[true]);
}

void *annotations_take_due(bool of_libgc, struct finalizer *finalizer)
{
    void *block = NULL;
    lock_acquire(&annotations_lock);
    if (!list_is_empty(&due[of_libgc])) {
        struct annotation *annotation = annotation_at(due[of_libgc].previous);
        block = (void *)annotation->block;
        *finalizer = annotation->due;
        leave_queue(annotation);
    }
    publish_queue();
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

void annotations_visit_kept(void (*visit)(uintptr_t address))
{
    for (size_t i = 0; i < by_block.capacity; i++) {
        const struct annotation *annotation = (struct annotation *)by_block.entries[i].value;
        if (by_block.entries[i].address &&
            (annotation->pins || annotation->finalizer.run || annotation->due.run)) {
            visit(annotation->block);
            visit((uintptr_t)annotation->finalizer.data);
            visit((uintptr_t)annotation->due.data);
        }
    }
}

bool annotations_is_libgc_object(uintptr_t address)
{
    struct block block;
    const struct annotation *annotation =
        block_find(address, &block) ? find(block.range.start) : NULL;
    return annotation &&
           (annotation->finalizer.rule != FINALIZE_NATIVE || !list_is_empty(&annotation->links_to));
}

static void mark_held(struct marker *marker, struct link *list)
{
    FOR_EACH_ANNOTATION(annotation, list)
    {
        if (annotation->pins)
            marker_mark(marker, annotation->block);
        if (annotation->finalizer.rule != FINALIZE_NATIVE && annotation->finalizer.data)
            marker_mark(marker, (uintptr_t)annotation->finalizer.data);
    }
}

static void mark_for_finalizers(struct marker *marker, struct link *list)
{
    FOR_EACH_ANNOTATION(annotation, list)
    {
        marker_mark(marker, annotation->block);
        marker_mark(marker, (uintptr_t)annotation->due.data);
        marker_mark(marker, (uintptr_t)annotation->finalizer.data);
    }
}

void annotations_mark_roots(struct marker *marker, bool young)
{
    /* An open range counts as written now, and will again when it ends. */
    for (size_t i = 0; i < open_writes.count; i++)
        cards_dirty(open_writes.items[i]);
    added_roots_mark(marker);
    mark_held(marker, &recent);
    if (!young)
        mark_held(marker, &settled);
    for (size_t i = 0; i < COUNT_OF(due) && (!young || due_have_changed); i++)
        mark_for_finalizers(marker, &due[i]);
    due_have_changed = false;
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
    FOR_EACH_ANNOTATION(annotation, &recent)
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
    FOR_EACH_ANNOTATION(annotation, &recent)
    {
        if (!annotation->finalizer.run)
            continue;
        annotation->due = annotation->finalizer;
        annotation->finalizer = (struct finalizer){ 0 };
        marker_mark(marker, annotation->block);
        marker_mark(marker, (uintptr_t)annotation->due.data);
        move_to(annotation, &due[annotation->due.rule != FINALIZE_NATIVE]);
    }
    publish_queue();
}

static void spare_all(struct marker *marker, void (*drain)(void))
{
    mark_for_finalizers(marker, &recent);
    drain();
    settle_marked(marker);
}

void annotations_resolve(struct marker *marker, bool young, void (*drain)(void))
{
    if (!young)
        list_splice(&recent, &settled);
    settle_all_marked(marker, drain);
    if (annotation_signals.revealing)
        spare_all(marker, drain);
    if (marking.failed)
        return;

    FOR_EACH_ANNOTATION(annotation, &recent)
    {
        clear_weaks(annotation);
        annotation_clear_links(annotation, false);
    }
    order_finalizers(marker, drain);
    if (marking.failed)
        return;
    queue_finalizers(marker);
    drain();

    settle_marked(marker);
    FOR_EACH_ANNOTATION(annotation, &recent)
    if (!marking.failed)
        destroy(annotation);
}
