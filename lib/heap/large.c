#include "heap/large.h"

#include "heap/large_pages.h"
#include "heap/size_class.h"
#include "os/region.h"

#include <string.h>

/* Past this, fresh pages are a better way to zero: the block may never be filled. */
#define CLEARED_BYTES_MOST (32 * MIB)

#define ALWAYS_PLAUSIBLE_BYTES (256 * MIB)

static struct link blocks[KIND_COUNT][AGE_COUNT]; /* guarded by LOCK_LARGE, as is the next */
static struct link gainers = { &gainers, &gainers };

void large_init(void)
{
    large_pages_init();
    for (int kind = 0; kind < KIND_COUNT; kind++)
        for (int age = 0; age < AGE_COUNT; age++)
            list_init(&blocks[kind][age]);
}

/* Like glibc, refuses what the machine could never hold. Under a limit the window's own mappings
 * say. */
static bool is_plausible(size_t size)
{
    return size < ALWAYS_PLAUSIBLE_BYTES ||
           (size < BLOCK_BYTES_LIMIT && (window_is_tight() || memory_would_be_granted(size)));
}

static void clear(struct range dirty)
{
    size_t size = range_size(dirty);
    if (size && (size <= CLEARED_BYTES_MOST || LOAD_RELAXED(heap.keeps_pages) ||
                 !memory_discard((void *)dirty.start, size)))
        memset((void *)dirty.start, 0, size);
}

static bool should_clear(enum besom_kind kind)
{
    return kind == BESOM_TRACKED || (kind == BESOM_PLAIN && LOAD_RELAXED(heap.clear_recycled));
}

/* A block with a procedure is a plain one until it is zero. */
void *large_allocate(unsigned family, size_t size, size_t alignment, bool zeroed)
{
    enum besom_kind kind = family_kind((enum family)family);
    uint16_t shape = (uint16_t)family_shape(family);
    bool has_procedure = shape && shapes[shape]->procedure;
    if (!is_plausible(size))
        return NULL;
    struct range dirty = { 0 };
    void *start = NULL;
    lock_take(LOCK_LARGE);
    struct large *block =
        large_pages_take(large_run_size(size), size_max(alignment, PAGE_BYTES), &dirty);
    if (block) {
        block->kind = (uint8_t)kind;
        block->shape = has_procedure ? 0 : shape;
        /* Publishes the record to the marker whose exchange marks it. */
        __atomic_store_n(&block->state, STATE_YOUNG, __ATOMIC_RELEASE);
        list_push(&blocks[kind][AGE_YOUNG], &block->link);
        heap.in_use += block->size;
        start = (void *)block->start;
        STORE_RELAXED(block->requested, size);
        heap_publish_blocks();
    }
    /* Once the lock is gone a pause can come, and the record does not keep the block alive. */
    KEEP_IN_REGISTER(start);
    lock_give(LOCK_LARGE);
    if (start && (zeroed || has_procedure || should_clear(kind)))
        clear(dirty);
    if (start && has_procedure)
        __atomic_store_n(&block->shape, shape, __ATOMIC_RELEASE);
    return start;
}

static void note_gain(struct large *block, uintptr_t from)
{
    if (!heap.marking && block->state == STATE_YOUNG)
        return;
    if (!block->gained_from)
        list_push(&gainers, &block->gain_link);
    block->gained_from = block->gained_from ? size_min(block->gained_from, from) : from;
}

static void forget_gain(struct large *block)
{
    if (block->gained_from)
        list_remove(&block->gain_link);
    block->gained_from = 0;
}

void large_take_gains(void (*visit)(enum besom_kind kind, struct range pages, void *context),
                      void *context)
{
    while (!list_is_empty(&gainers)) {
        struct large *block = LIST_ENTRY(gainers.next, struct large, gain_link);
        if (block->gained_from < large_range(block).end)
            visit(block->kind, (struct range){ block->gained_from, large_range(block).end },
                  context);
        forget_gain(block);
    }
}

bool large_resize(struct large *block, size_t size)
{
    if (!is_plausible(size) || block->flags & FLAG_GUARDED)
        return false;
    if (large_run_size(size) == block->size)
        return true;
    struct range dirty = { 0 };
    lock_take(LOCK_LARGE);
    size_t old_size = block->size;
    if (heap.on_free && large_run_size(size) < old_size)
        heap.on_free(
            (struct range){ block->start + large_run_size(size), block->start + old_size });
    bool resized = large_pages_resize(block, large_run_size(size), &dirty);
    heap.in_use += block->size - old_size;
    if (block->size > old_size)
        note_gain(block, block->start + old_size);
    heap_publish_blocks();
    lock_give(LOCK_LARGE);
    if (resized && should_clear(block->kind))
        clear(dirty);
    return resized;
}

/* No pause may look while the pages are on their way. */
void large_move_pages(struct large *to, struct large *from, size_t size)
{
    lock_take(LOCK_LARGE);
    memory_move(to->start, (struct range){ from->start, from->start + size });
    if (heap.on_new_pages)
        heap.on_new_pages((struct range){ to->start, to->start + size });
    __atomic_fetch_or(&to->flags, FLAG_MOVED, __ATOMIC_RELAXED);
    note_gain(to, to->start);
    lock_give(LOCK_LARGE);
}

/* Fresh pages also let a moved block's mappings merge again. A guarded block whose pages cannot all
 * be restored is kept. */
static bool restore_pages(struct large *block)
{
    if (!(block->flags & (FLAG_GUARDED | FLAG_MOVED)))
        return true;
    bool renewed = memory_renew(large_range(block));
    if (heap.on_new_pages)
        heap.on_new_pages(large_range(block));
    return renewed || !(block->flags & FLAG_GUARDED);
}

static void discard(struct large *block)
{
    list_remove(&block->link);
    forget_gain(block);
    heap.in_use -= block->size;
    large_pages_give(block);
}

static void move_to(struct large *block, enum age age)
{
    list_remove(&block->link);
    list_push(&blocks[block->kind][age], &block->link);
}

void large_free(struct large *block)
{
    lock_take(LOCK_LARGE);
    if (heap.on_free)
        heap.on_free(large_range(block));
    if (restore_pages(block))
        discard(block);
    lock_give(LOCK_LARGE);
}

void large_quarantine(struct large *block)
{
    lock_take(LOCK_LARGE);
    STORE_RELAXED(block->state, STATE_QUARANTINED);
    move_to(block, AGE_YOUNG);
    lock_give(LOCK_LARGE);
}

void large_visit(enum besom_kind kind, enum age age, size_t most, large_visitor *visit,
                 void *context)
{
    ASSERT_HELD(LOCK_LARGE);
    struct link *head = &blocks[kind][age];
    for (struct link *link = head->next; link != head && most-- > 0; link = link->next)
        visit(LIST_ENTRY(link, struct large, link), context);
}

void large_visit_all(large_visitor *visit, void *context)
{
    for (int kind = 0; kind < KIND_COUNT; kind++)
        for (int age = 0; age < AGE_COUNT; age++)
            large_visit((enum besom_kind)kind, (enum age)age, SIZE_MAX, visit, context);
}

void large_start_sweep(bool young_only)
{
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        list_splice(&blocks[kind][AGE_UNSWEPT], &blocks[kind][AGE_YOUNG]);
        if (!young_only)
            list_splice(&blocks[kind][AGE_UNSWEPT], &blocks[kind][AGE_OLD]);
    }
}

static void sweep_block(struct large *block)
{
    if (block->state & (heap.marked | STATE_CONDEMNED)) {
        move_to(block, AGE_OLD);
    } else if (!restore_pages(block)) {
        block->state = heap.marked;
        move_to(block, AGE_OLD);
    } else {
        if (heap.on_reclaim)
            heap.on_reclaim(large_range(block), block->state);
        heap.swept += block->size;
        heap.reclaimed += block->state == STATE_QUARANTINED ? 0 : block->size;
        discard(block);
    }
}

bool large_sweep(size_t most)
{
    lock_take(LOCK_LARGE);
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        struct link *head = &blocks[kind][AGE_UNSWEPT];
        for (; most > 0 && !list_is_empty(head); most--)
            sweep_block(LIST_ENTRY(head->next, struct large, link));
    }
    lock_give(LOCK_LARGE);
    return most > 0;
}
