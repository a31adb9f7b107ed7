/* Nothing here decides what lives or dies. The collector calls a witness after each piece of memory
 * that it scans, and another function for each block that it sweeps away, and those write down what
 * they see. The two hooks are internal to Besom: this is the one file that a program cannot copy.
 */
#include "tracing.h"

#include "blocks.h"
#include "recording.h"

#include "base/options.h"
#include "heap/block.h"
#include "mark/marker.h"

#include <besom.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

/* What is known of each block during one collection. */
static struct sighting {
    bool was_old, found_as_root, queued, marked;
    bool remembered[REFERENCES_MOST];
} seen[IDS_MOST];

static void (*library_on_reclaim)(struct range block, uint8_t state);

static bool covers(struct range scanned, const void *address)
{
    return range_contains(scanned, (uintptr_t)address);
}

/* besom_base would wait for a lock that the collection holds. */
static const struct node *node_around(uintptr_t address)
{
    struct block block;
    if (!block_find(address, &block))
        abort();
    return (const struct node *)block.range.start;
}

/* Scans overlap a little at their ends, so a word may be read twice. */
static bool first_time(bool *flag)
{
    bool first = !*flag;
    *flag = true;
    return first;
}

static void note_roots(struct range scanned)
{
    FOR_EACH_BLOCK(id)
        if (roots[id] && covers(scanned, &roots[id]) && first_time(&seen[id].found_as_root))
            record((struct step){ .type = STEP_FIND_ROOT, .block = id });
}

static void note_remembered(const struct node *node, struct range scanned)
{
    for (int slot = 0; slot < REFERENCES_MOST; slot++) {
        const struct node *target = node->references[slot];
        if (target && !seen[target->id].was_old && covers(scanned, &node->references[slot]) &&
            first_time(&seen[node->id].remembered[slot]))
            record((struct step){ .type = STEP_REMEMBERED, .from = node->id, .block = target->id });
    }
}

/* A block is scanned because it was queued, or because its card is dirty. A card can hold both old
 * blocks and queued ones, which are then scanned ahead of their turn. */
static void note_blocks(struct range scanned)
{
    FOR_EACH_BLOCK(id) {
        if (!seen[id].queued)
            note_remembered(node_of(id), scanned);
        else if (covers(scanned, node_of(id)) && first_time(&seen[id].marked))
            record((struct step){ .type = STEP_MARK, .block = id });
    }
}

/* The block with the first word of the scan that points to the target, or NO_BLOCK. */
static int source_of(const struct node *target, struct range scanned)
{
    for (uintptr_t word = scanned.start; word < scanned.end; word += sizeof(void *))
        if (*(const struct node **)word == target)
            return node_around(word)->id;
    return NO_BLOCK;
}

/* Reads the collector's own worklist. Besides blocks that it has just reached, that holds other
 * work: libc's buffers, and the old blocks under dirty cards. */
static void note_queued(const struct marker *marker, struct range scanned, bool in_roots)
{
    bool young_only = marking.unmarked_states == STATE_YOUNG;
    for (const struct work *work = marker->stack; work < marker->top; work++) {
        if (work_type(*work) != WORK_TRACKED)
            continue;
        const struct node *node = node_around(work->start);
        if ((young_only && seen[node->id].was_old) || !first_time(&seen[node->id].queued))
            continue;
        int from = in_roots ? NO_BLOCK : source_of(node, scanned);
        record((struct step){ .type = STEP_QUEUE, .block = node->id, .from = from });
    }
}

/* The lab's blocks are the only tracked ones in the process. */
static void witness_scan(const struct marker *marker, struct range scanned, enum work_type type)
{
    if (type == WORK_TRACKED)
        note_blocks(scanned);
    else
        note_roots(scanned);
    note_queued(marker, scanned, type != WORK_TRACKED);
}

static void witness_reclaim(struct range block, uint8_t state)
{
    FOR_EACH_BLOCK(id) {
        if (covers(block, node_of(id))) {
            record((struct step){ .type = STEP_SWEEP, .block = id });
            block_forget(id);
        }
    }
    if (library_on_reclaim)
        library_on_reclaim(block, state);
}

void tracing_init(void)
{
    besom_disable();
    if (!options.young || options.ignore_free || options.audit[0])
        errx(EXIT_FAILURE, "BESOM_OPTIONS must leave young=on and free=honor, and start no audit");
    /* One marker and one pause, so that there is one order of steps. */
    options.markers = 1;
    options.concurrent = false;
    library_on_reclaim = heap.on_reclaim;
    heap.on_reclaim = witness_reclaim;
}

static void run_collector(bool young_only)
{
    besom_enable();
    int error = young_only ? besom_collect_young() : besom_collect();
    besom_disable();
    if (error)
        errx(EXIT_FAILURE, "the collection was skipped: %s", strerror(error));
}

/* Not inlined, so that the pointers that it handles stay out of the frame that collects. */
NOINLINE static void note_ages(void)
{
    FOR_EACH_BLOCK(id)
        seen[id] = (struct sighting){ .was_old = block_is_old(id) };
}

static void note_promotions(void)
{
    FOR_EACH_BLOCK(id)
        if (!seen[id].was_old && block_is_old(id))
            record((struct step){ .type = STEP_PROMOTE, .block = id });
}

void tracing_collect(bool young_only)
{
    note_ages();
    wipe_stack();
    marking.witness = witness_scan;
    run_collector(young_only);
    marking.witness = NULL;
    note_promotions();
}

void tracing_age_all(void)
{
    FOR_EACH_BLOCK(id)
        roots[id] = node_of(id);
    run_collector(false);
    FOR_EACH_BLOCK(id)
        roots[id] = NULL;
}
