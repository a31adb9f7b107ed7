#include "mark/retrace.h"

#include "heap/tags.h"
#include "mark/exclusions.h"
#include "mark/marker.h"
#include "os/pagemap.h"
#include "roots/copy.h"

struct walk {
    reference_visitor *visit;
    const struct block *source;
    bool takes_any_tag;
};

_Atomic size_t *retrace_progress;

static bool tag_counts(uintptr_t word)
{
    struct block block;
    return word <= ADDRESS_MASK || !block_find(word & ADDRESS_MASK, &block) || !block.large ||
           tagged_word_keeps(word, block.large);
}

/* The program may have said that there is no pointer there. */
static bool is_hidden(const struct reference *reference)
{
    const struct block *source = reference->source;
    struct range word = { reference->slot, reference->slot + sizeof(uintptr_t) };
    if (source ? shape_shows(source->shape, source->range, word.start)
               : !range_size(exclusions_first_in(word)))
        return false;
    struct block target;
    return (source && !source->shape->hides_only_guests) ||
           (block_find(reference->target, &target) && block_is_guest(&target));
}

static void visit_word(const struct walk *walk, const struct reference *reference)
{
    if (!is_hidden(reference))
        walk->visit(reference);
}

static void walk_words(const struct walk *walk, struct range memory, uintptr_t origin,
                       bool aligned_only)
{
    const uint8_t window_byte = (uint8_t)(heap.small_start >> 8 * WINDOW_BYTE_OFFSET);
    for (uintptr_t at = memory.start; at + sizeof(uintptr_t) <= memory.end;
         at += sizeof(uintptr_t)) {
        uintptr_t word = word_at(at) & ADDRESS_MASK;
        if (retrace_progress && (at - memory.start) % MIB == 0)
            atomic_fetch_add_explicit(retrace_progress, 1, memory_order_relaxed);
        if (is_in_same_window(word, heap.small_start) &&
            (walk->takes_any_tag || tag_counts(word_at(at))))
            visit_word(walk, &(struct reference){ walk->source, origin + (at - memory.start), word,
                                                  word_at(at) - word });
    }
    if (aligned_only || range_size(memory) <= sizeof(uintptr_t))
        return;
    const char *last = (const char *)memory.end - sizeof(uintptr_t) + WINDOW_BYTE_OFFSET;
    for (const char *byte = (const char *)memory.start + WINDOW_BYTE_OFFSET;
         (byte = memchr(byte, window_byte, (size_t)(last - byte))); byte++) {
        uintptr_t at = (uintptr_t)byte - WINDOW_BYTE_OFFSET;
        uintptr_t word = processor_untag(word_at(at));
        if (at % sizeof(uintptr_t) && is_in_same_window(word, heap.small_start))
            visit_word(walk, &(struct reference){ walk->source, origin + (at - memory.start), word,
                                                  word_at(at) - word });
    }
}

void retrace_memory(struct range memory, uintptr_t origin, bool aligned_only,
                    const struct block *source, reference_visitor *visit)
{
    walk_words(&(struct walk){ visit, source, false }, memory, origin, aligned_only);
}

static void walk_memory(const struct walk *walk, struct range memory, uintptr_t origin)
{
    walk_words(walk, memory, origin, walk->source && walk->source->kind == BESOM_TRACKED);
}

static void walk_copy(struct range range, void *context)
{
    const struct walk *walk = context;
    _Alignas(16) char copy[PAGE_BYTES_LEAST + sizeof(uintptr_t)];
    if (walk->source)
        range = range_overlap(range, walk->source->range);
    for (uintptr_t at = range.start; at < range.end; at = align_up(at + 1, PAGE_BYTES_LEAST)) {
        uintptr_t end = size_min(range.end, align_up(at + 1, PAGE_BYTES_LEAST) + sizeof(uintptr_t));
        size_t copied = root_copy(copy, (struct range){ at, end });
        walk_memory(walk, (struct range){ (uintptr_t)copy, (uintptr_t)copy + copied }, at);
    }
}

static void walk_direct(struct range range, void *context)
{
    const struct walk *walk = context;
    if (walk->source)
        range = range_overlap(range, walk->source->range);
    walk_memory(walk, range, range.start);
}

static void walk_root(struct range range, enum root_access access, void *walk)
{
    (access == ROOT_DIRECT ? walk_direct : walk_copy)(range, walk);
}

static void walk_block(const struct block *block, void *context)
{
    struct walk walk = *(const struct walk *)context;
    walk.source = block;
    struct range pages = { block->range.start, align_up(block->range.end, PAGE_BYTES) };
    if (block->kind == BESOM_DATA)
        return;
    if (block->flags & FLAG_GUARDED)
        walk_copy(block->range, &walk);
    else if (range_size(block->range) < SPARSE_BYTES_LEAST)
        walk_direct(block->range, &walk);
    else if (!pagemap_visit_private(pages, walk_direct, &walk))
        pages_visit_resident(pages, true, walk_direct, &walk);
}

void retrace_block(const struct block *block, reference_visitor *visit)
{
    walk_block(block, &(struct walk){ .visit = visit });
}

bool retrace_roots(reference_visitor *visit)
{
    return root_memory_visit(ROOTS_ALL, walk_root, &(struct walk){ .visit = visit });
}

static void walk_marked(struct walk *walk)
{
    blocks_visit(heap.marked, walk_block, walk);
    root_memory_visit(ROOTS_ALL, walk_root, walk);
}

void retrace_marked(reference_visitor *visit)
{
    walk_marked(&(struct walk){ .visit = visit });
}

void retrace_marked_with_any_tag(reference_visitor *visit)
{
    walk_marked(&(struct walk){ .visit = visit, .takes_any_tag = true });
}

void retrace_dead_stacks(reference_visitor *visit)
{
    root_memory_visit_dead(walk_root, &(struct walk){ .visit = visit });
}
