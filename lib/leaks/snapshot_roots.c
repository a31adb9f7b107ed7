#include "leaks/snapshot_roots.h"

#include "checkers/checkers.h"
#include "leaks/census.h"
#include "leaks/modules.h"
#include "leaks/sites.h"
#include "mark/retrace.h"
#include "os/metadata.h"
#include "os/unwind.h"
#include "roots/copy.h"
#include "roots/kernel_held.h"
#include "weak/annotations.h"

_Static_assert(SNAPSHOT_ROOT_KINDS <= 8, "a bit for each in a byte");

/* The visitors take no context. It lies on a private stack, which is not scanned. */
static struct walk {
    struct snapshot_stream *stream;
    const struct places *places;
    const mapping_list *mappings;
    const struct place *registers; /* those being visited */
    uint8_t *kinds_written;        /* by block */
    uint32_t module_count;         /* that the snapshot lists */
    uint64_t count;
} * walk;

static uint32_t module_of(uintptr_t address)
{
    uint32_t number = modules_find(address);
    return number <= walk->module_count ? number : 0;
}

static void write_root(struct snapshot_root root, const struct counted_block *counted,
                       uintptr_t target)
{
    if (walk->kinds_written[counted->number] & 1 << root.kind)
        return;
    root.block = counted->number;
    root.is_interior = target != counted->block.range.start;
    /* To Valgrind it matters whether any points to the start. */
    if (!root.is_interior || !checkers_imitate_valgrind())
        walk->kinds_written[counted->number] |= (uint8_t)(1 << root.kind);
    snapshot_stream_continue(walk->stream, SNAPSHOT_ROOTS, sizeof root);
    snapshot_stream_put(walk->stream, &root, sizeof root);
    walk->count++;
}

static void write_unplaced(enum snapshot_root_kind kind, uintptr_t target)
{
    struct counted_block counted;
    if (census_find(target, &counted))
        write_root((struct snapshot_root){ .kind = kind }, &counted, target);
}

/* Whether libc may have allocated it during the call from there. libc's own threads have no such
 * call, and get blocks from others. */
static bool may_belong_to_call(const struct counted_block *counted, uintptr_t call)
{
    const struct range libc = walk->places->libc;
    if (!counted->site || counted->site == SITE_OWN)
        return true;
    const struct site *site = site_at(counted->site);
    size_t depth = 0;
    while (depth < site->depth && range_contains(libc, site_frame(site, depth).address))
        depth++;
    return depth > 0 && (depth == site->depth || range_contains(libc, call) ||
                         site_frame(site, depth).address == call + 1);
}

static bool is_live(const struct place *place, uintptr_t slot, const struct counted_block *counted)
{
    size_t word = (place->range.end - slot) / sizeof slot;
    return place->liveness == WORDS_LIVE || saved_words_have(place->saved_words, word) ||
           (place->liveness == WORDS_LIVE_FOR_LIBC && may_belong_to_call(counted, place->code));
}

static struct snapshot_root root_in_place(const struct place *place, uintptr_t slot)
{
    struct snapshot_root root = { .slot = place->kind == SNAPSHOT_ROOT_REGISTER ? 0 : slot,
                                  .owner = place->thread,
                                  .kind = place->kind };
    if (place->code)
        root.frame = (struct snapshot_frame){ place->code + 1, module_of(place->code), 0 };
    return root;
}

static struct snapshot_root root_elsewhere(uintptr_t slot)
{
    struct snapshot_root root = { .slot = slot, .frame.module = module_of(slot) };
    const struct mapping *mapping = root.frame.module ? NULL : mappings_find(walk->mappings, slot);
    root.kind = root.frame.module ? SNAPSHOT_ROOT_GLOBAL : SNAPSHOT_ROOT_MAPPING;
    root.owner = mapping ? (uint32_t)(mapping - walk->mappings->items) + 1 : 0;
    return root;
}

static void visit_slot(const struct reference *reference)
{
    struct counted_block counted;
    if (!census_find(reference->target, &counted))
        return;
    const struct place *place =
        walk->registers ? walk->registers : place_at(walk->places, reference->slot);
    enum region_standing standing = checkers_standing_of(reference->slot);
    if (place && standing != ROOTS_REGISTERED && !is_live(place, reference->slot, &counted))
        return;
    struct snapshot_root root =
        place ? root_in_place(place, reference->slot) : root_elsewhere(reference->slot);
    if (root.kind != SNAPSHOT_ROOT_MAPPING || standing != ROOTS_WITHDRAWN)
        write_root(root, &counted, reference->target);
}

/* Any other region has been visited with the mappings. */
static void visit_region_in_heap(struct range region)
{
    struct counted_block counted;
    if (!census_find(region.start, &counted))
        return;
    counted.block.range = range_overlap(counted.block.range, region);
    retrace_block(&counted.block, visit_slot);
}

static void visit_kernel_held(struct range words, void *unused)
{
    (void)unused;
    for (uintptr_t at = words.start; at < words.end; at += sizeof at)
        write_unplaced(SNAPSHOT_ROOT_KERNEL, word_at(at) & ADDRESS_MASK);
}

static void visit_kept(uintptr_t address)
{
    write_unplaced(SNAPSHOT_ROOT_PIN, address & ADDRESS_MASK);
}

static void visit_if_own(const struct counted_block *counted, void *unused)
{
    (void)unused;
    if (counted->site == SITE_OWN)
        write_root((struct snapshot_root){ .kind = SNAPSHOT_ROOT_RUNTIME }, counted,
                   counted->block.range.start);
}

static bool visit_all(void)
{
    bool complete = retrace_roots(visit_slot);
    checkers_visit_regions(visit_region_in_heap);
    for (size_t i = 0; i < walk->places->registers.count; i++) {
        const struct place *saved = walk->registers = &walk->places->registers.items[i];
        retrace_memory(saved->range, saved->range.start, false, NULL, visit_slot);
    }
    kernel_held_visit(visit_kernel_held, NULL);
    annotations_visit_kept(visit_kept);
    census_visit(visit_if_own, NULL);
    return complete;
}

const char *snapshot_write_roots(struct snapshot_stream *stream, const struct places *places,
                                 const mapping_list *mappings, uint64_t *count)
{
    size_t size = (size_t)census_count() + 1;
    struct walk own = { .stream = stream,
                        .places = places,
                        .mappings = mappings,
                        .kinds_written = metadata_allocate(size),
                        .module_count = modules_count() };
    if (!own.kinds_written)
        return "there is no memory to list the roots";
    walk = &own;
    bool complete = visit_all();
    walk = NULL;
    metadata_free(own.kinds_written, size);
    *count = own.count;
    return !root_copy_take_failure() && complete ? NULL
                                                 : "some of the program's memory cannot be read";
}
