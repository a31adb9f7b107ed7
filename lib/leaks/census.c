#include "leaks/census.h"

#include "mark/retrace.h"
#include "os/metadata.h"
#include "os/region.h"

enum { GROUP_SLOTS = 64, SPAN_GROUPS = SPAN_BYTES / GRANULE_BYTES / GROUP_SLOTS };

/* Slots that follow one another in a span. */
struct group {
    uint64_t counted; /* a bit for each */
    uint64_t first;   /* the number of the first that is counted */
};

/* None of this may point to a block, since it is itself scanned. */
static struct {
    struct group *groups;    /* SPAN_GROUPS for each span */
    uint32_t *large_numbers; /* by record, plus one */
    size_t groups_bytes, large_bytes;
    size_t count;
    uint8_t states;
    bool by_labels;
    struct edge_walk *walk;
} census;

struct edge_walk {
    edge_visitor *visit;
    void *context;
    uint32_t source;
};

static struct group *group_of(const struct block *block, uint64_t *bit)
{
    size_t span = span_number_at(block->range.start);
    size_t slot = (size_t)(block->state - heap.spans[span].states);
    *bit = (uint64_t)1 << slot % GROUP_SLOTS;
    return &census.groups[span * SPAN_GROUPS + slot / GROUP_SLOTS];
}

static void visit_slots(block_visitor *visit, void *context)
{
    struct block block;
    for (size_t number = 0; number < span_count(); number++) {
        const struct span *span = &heap.spans[number];
        for (size_t slot = 0; span_summary(number) && slot < span->capacity; slot++)
            if (span->states[slot] & census.states &&
                block_find(span_slot_range(span, slot).start, &block))
                visit(&block, context);
    }
    struct range area = heap_large_area();
    for (uintptr_t at = area.start; at < area.end; at += PAGE_BYTES) {
        if (!block_find(at, &block) || block.range.start != at)
            continue;
        if (*block.state & census.states)
            visit(&block, context);
        at = block.range.end - PAGE_BYTES;
    }
}

static void count(const struct block *block, void *unused)
{
    (void)unused;
    if (census.by_labels && !label_read(block).slack)
        return;
    if (block->large) {
        census.large_numbers[block->large - heap.large_records] = (uint32_t)++census.count;
        return;
    }
    uint64_t bit;
    struct group *group = group_of(block, &bit);
    if (!group->counted)
        group->first = census.count;
    group->counted |= bit;
    census.count++;
}

bool census_take(uint8_t states, bool by_labels)
{
    size_t records = range_size(region_committed(REGION_LARGE_RECORDS)) / sizeof(struct large);
    census.states = states;
    census.by_labels = by_labels;
    census.count = 0;
    census.groups_bytes = (span_count() + 1) * SPAN_GROUPS * sizeof *census.groups;
    census.large_bytes = (records + 1) * sizeof *census.large_numbers;
    census.groups = metadata_allocate(census.groups_bytes);
    census.large_numbers = metadata_allocate(census.large_bytes);
    if (!census.groups || !census.large_numbers)
        return false;
    visit_slots(count, NULL);
    return census.count < UINT32_MAX;
}

void census_end(void)
{
    if (census.groups)
        metadata_free(census.groups, census.groups_bytes);
    if (census.large_numbers)
        metadata_free(census.large_numbers, census.large_bytes);
}

uint32_t census_count(void)
{
    return (uint32_t)census.count;
}

static bool find_number(const struct block *block, uint32_t *number)
{
    if (block->large) {
        *number = census.large_numbers[block->large - heap.large_records] - 1;
        return *number != UINT32_MAX;
    }
    /* The bytes left over at a span's end belong to no slot. */
    if (*block->state == STATE_FREE)
        return false;
    uint64_t bit;
    const struct group *group = group_of(block, &bit);
    *number = (uint32_t)group->first + (uint32_t)__builtin_popcountl(group->counted & (bit - 1));
    return group->counted & bit;
}

/* Fills in the rest, given `block`. */
static bool complete(struct counted_block *counted)
{
    if (!find_number(&counted->block, &counted->number))
        return false;
    struct label label = label_read(&counted->block);
    counted->site = label.site;
    counted->size = labelled_size(&counted->block, label);
    return true;
}

bool census_find(uintptr_t address, struct counted_block *counted)
{
    return block_find(address, &counted->block) && complete(counted) &&
           address - counted->block.range.start <= counted->size;
}

struct block_walk {
    census_visitor *visit;
    void *context;
};

static void visit_if_counted(const struct block *block, void *context)
{
    const struct block_walk *walk = context;
    struct counted_block counted = { .block = *block };
    if (complete(&counted))
        walk->visit(&counted, walk->context);
}

void census_visit(census_visitor *visit, void *context)
{
    visit_slots(visit_if_counted, &(struct block_walk){ visit, context });
}

static void visit_reference(const struct reference *reference)
{
    const struct edge_walk *walk = census.walk;
    struct counted_block target;
    if (!census_find(reference->target, &target))
        return;
    bool is_interior = reference->target != target.block.range.start;
    if (!is_interior || target.number != walk->source)
        walk->visit(walk->source, target.number, is_interior, walk->context);
}

static void visit_edges_from(const struct counted_block *counted, void *unused)
{
    (void)unused;
    struct block contents = counted->block;
    contents.range.end = contents.range.start + counted->size;
    census.walk->source = counted->number;
    retrace_block(&contents, visit_reference);
}

void census_visit_edges(edge_visitor *visit, void *context)
{
    struct edge_walk walk = { visit, context, 0 };
    census.walk = &walk;
    census_visit(visit_edges_from, NULL);
    census.walk = NULL;
}
