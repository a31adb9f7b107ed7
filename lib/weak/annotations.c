#include "weak/annotations.h"

#include "dirty/dirty.h"
#include "heap/block.h"
#include "os/address_map.h"
#include "os/metadata.h"
#include "os/vector.h"
#include "weak/annotation_record.h"
#include "weak/disappearing_links.h"
#include "weak/guest_finalizers.h"
#include "weak/uncollectable.h"

/* The pressure of links and finalizers is added this much at a time. */
enum { REGISTRATION_BATCH_BYTES = 6144 };

struct annotation_signals annotation_signals;
static struct address_map by_block;

struct annotation_lists annotations = {
    .recent = { &annotations.recent, &annotations.recent },
    .settled = { &annotations.settled, &annotations.settled },
    .due = { &annotations.due, &annotations.due },
};

static VECTOR(struct range) open_writes;
static size_t unrecorded_writes;

static struct annotation *find(uintptr_t block)
{
    uintptr_t *value = address_map_find(&by_block, block);
    return value ? (struct annotation *)*value : NULL;
}

void annotations_flag_block(uintptr_t address, uint8_t flags)
{
    if (range_contains(heap_small_area(), address) &&
        (LOAD_RELAXED(heap.spans[span_number_at(address)].flags) & flags) == flags)
        return;
    blocks_add_flags((struct range){ address, address + 1 }, flags);
}

void annotations_count_registration(size_t bytes)
{
    static size_t uncounted; /* guarded by LOCK_ANNOTATIONS */
    uncounted += bytes;
    if (uncounted >= REGISTRATION_BATCH_BYTES) {
        heap_add_pressure(uncounted);
        uncounted = 0;
    }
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
    annotations_flag_block(block, FLAG_ANNOTATED);
    return annotation;
}

struct annotation *annotation_open(uintptr_t block)
{
    ASSERT_HELD(LOCK_ANNOTATIONS);
    struct annotation *annotation = find(block);
    if (!annotation)
        annotation = create(block);
    if (annotation && !annotation->due.run)
        annotation_move_to(annotation, &annotations.recent);
    return annotation;
}

static void clear_weak(struct annotation *weak)
{
    STORE_RELAXED(((struct besom_weak *)weak->block)->target, NULL);
    list_remove(&weak->weak_link);
    list_init(&weak->weak_link);
}

void annotation_clear_weaks(struct annotation *annotation)
{
    while (!list_is_empty(&annotation->weaks))
        clear_weak(LIST_ENTRY(annotation->weaks.next, struct annotation, weak_link));
}

void annotation_destroy(struct annotation *annotation)
{
    annotation_clear_weaks(annotation);
    if (!list_is_empty(&annotation->weak_link))
        clear_weak(annotation);
    list_remove(&annotation->link);
    address_map_remove(&by_block, annotation->block);
    metadata_free(annotation, sizeof *annotation);
}

void annotation_close(struct annotation *annotation)
{
    if (!annotation->pins && !annotation->finalizer.run && !annotation->due.run &&
        list_is_empty(&annotation->weaks) && list_is_empty(&annotation->weak_link))
        annotation_destroy(annotation);
}

bool annotations_pin(uintptr_t block)
{
    lock_take(LOCK_ANNOTATIONS);
    struct annotation *annotation = annotation_open(block);
    if (annotation)
        annotation->pins++;
    lock_give(LOCK_ANNOTATIONS);
    return annotation;
}

void annotations_unpin(uintptr_t block)
{
    lock_take(LOCK_ANNOTATIONS);
    struct annotation *annotation = find(block);
    if (annotation && annotation->pins) {
        annotation->pins--;
        annotation_close(annotation);
    }
    lock_give(LOCK_ANNOTATIONS);
}

bool annotations_add_weak(struct besom_weak *weak, uintptr_t block)
{
    lock_take(LOCK_ANNOTATIONS);
    struct annotation *target = annotation_open(block);
    struct annotation *own = target ? annotation_open((uintptr_t)weak) : NULL;
    if (own)
        list_push(&target->weaks, &own->weak_link);
    lock_give(LOCK_ANNOTATIONS);
    return own;
}

static void leave_queue(struct annotation *annotation)
{
    annotation->due = (struct finalizer){ 0 };
    annotation_move_to(annotation, &annotations.recent);
    annotation_close(annotation);
}

bool annotations_set_finalizer(uintptr_t block, struct finalizer finalizer)
{
    lock_take(LOCK_ANNOTATIONS);
    struct annotation *annotation = annotation_open(block);
    if (annotation) {
        annotation->finalizer = finalizer;
        leave_queue(annotation);
    }
    lock_give(LOCK_ANNOTATIONS);
    return annotation;
}

void *annotations_take_due(struct finalizer *finalizer)
{
    void *block = NULL;
    lock_take(LOCK_ANNOTATIONS);
    if (!list_is_empty(&annotations.due)) {
        struct annotation *annotation = annotation_at(annotations.due.previous);
        block = (void *)annotation->block;
        *finalizer = annotation->due;
        leave_queue(annotation);
    }
    lock_give(LOCK_ANNOTATIONS);
    return block;
}

bool annotations_exist(void)
{
    return uncollectable_exist() || annotations_await_deaths();
}

bool annotations_await_deaths(void)
{
    return LOAD_RELAXED(by_block.count) || guest_finalizers_exist() || disappearing_links_exist();
}

void annotations_forget(uintptr_t block)
{
    lock_take(LOCK_ANNOTATIONS);
    struct annotation *annotation = find(block);
    if (annotation)
        annotation_destroy(annotation);
    struct block found;
    if (block_find(block, &found) && found.flags & FLAG_HOLDS_LINKS && found.range.start == block)
        disappearing_links_forget(found.range);
    guest_finalizers_forget(block);
    uncollectable_remove(block);
    lock_give(LOCK_ANNOTATIONS);
}

bool annotations_begin_write(struct range range)
{
    lock_take(LOCK_ANNOTATIONS);
    bool added = VECTOR_PUSH(open_writes, range);
    unrecorded_writes += !added;
    lock_give(LOCK_ANNOTATIONS);
    return added;
}

bool annotations_end_write(struct range range)
{
    lock_take(LOCK_ANNOTATIONS);
    size_t i = open_writes.count;
    while (i > 0 && (open_writes.items[i - 1].start != range.start ||
                     open_writes.items[i - 1].end != range.end))
        i--;
    if (i > 0)
        open_writes.items[i - 1] = open_writes.items[--open_writes.count];
    bool unrecorded = i == 0 && unrecorded_writes > 0;
    unrecorded_writes -= unrecorded;
    lock_give(LOCK_ANNOTATIONS);
    return !unrecorded;
}

/* An open range counts as written now, and will again when it ends. */
void annotations_dirty_open_writes(void)
{
    for (size_t i = 0; i < open_writes.count; i++)
        dirty_note_stores(open_writes.items[i]);
}

void annotations_visit_kept(void (*visit)(uintptr_t address))
{
    uncollectable_visit(visit);
    guest_finalizers_visit_kept(visit);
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
