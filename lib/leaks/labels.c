#include "leaks/labels.h"

#include "os/metadata.h"
#include "os/region.h"

/* Only the pages that a span's class needs are ever touched. */
#define SPAN_LABELS_BYTES (2 * sizeof(struct label) * SPAN_LABEL_COUNT)

struct labels labels;

static struct label *large_label(const struct large *large)
{
    return (struct label *)region_start(REGION_LARGE_LABELS) + 2 * (large - heap.large_records);
}

struct label *label_of(const struct block *block)
{
    if (!block->large)
        return label_of_small(block->range.start);
    struct label *label = large_label(block->large);
    return range_contains(region_committed(REGION_LARGE_LABELS), (uintptr_t)label) ? label : NULL;
}

static void create_for_span(size_t number)
{
    if (!region_commit(REGION_SPAN_LABELS, (number + 1) * sizeof *labels.of_spans))
        return;
    STORE_RELAXED(labels.of_spans, region_start(REGION_SPAN_LABELS));
    for (size_t count = labels.span_count; count <= number;)
        atomic_compare_exchange_weak(&labels.span_count, &count, number + 1);
    struct label *none = NULL;
    struct label *slots = labels.of_spans[number] ? NULL : metadata_allocate(SPAN_LABELS_BYTES);
    if (slots && !atomic_compare_exchange_strong(&labels.of_spans[number], &none, slots))
        metadata_free(slots, SPAN_LABELS_BYTES);
}

struct label *label_create(const struct block *block)
{
    if (block->large)
        region_commit(REGION_LARGE_LABELS,
                      (size_t)(block->large - heap.large_records + 1) * 2 * sizeof(struct label));
    else if (!label_of(block))
        create_for_span(span_number_at(block->range.start));
    return label_of(block);
}

struct label label_read(const struct block *block)
{
    const struct label *label = label_of(block);
    return label && label->slack ? *label : (struct label){ 0, 0 };
}

struct label *label_of_last_free(const struct block *block)
{
    return label_of(block) + (block->large ? 1 : SPAN_LABEL_COUNT);
}

bool label_was_freed(const struct block *block)
{
    const struct label *label = label_of(block);
    return label && !label->slack && (label->site == SITE_OWN || label_of_last_free(block)->slack);
}

void label_remove(const struct block *block)
{
    struct label *label = label_of(block);
    if (label)
        label->slack = 0;
}
