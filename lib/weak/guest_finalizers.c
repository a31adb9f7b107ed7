#include "weak/guest_finalizers.h"

#include "weak/annotation_record.h"
#include "weak/registry.h"

enum { RUN, DATA, VALUE_COUNT };

/* By block, with the rule for a tag. One that is due keeps its block, so it is in `due` only once.
 */
static struct registry waiting[SERIES_COUNT] = { { .value_count = VALUE_COUNT },
                                                 { .value_count = VALUE_COUNT } };
static struct registry due[SERIES_COUNT] = { { .value_count = VALUE_COUNT },
                                             { .value_count = VALUE_COUNT } };

#define FOR_EACH_SERIES(series) \
    for (enum finalizer_series series = SERIES_FINALIZERS; (series) < SERIES_COUNT; (series)++)

static bool put(struct registry *registry, uintptr_t block, struct guest_finalizer finalizer)
{
    struct registry_entry *entry = registry_add(registry, block);
    if (entry) {
        entry->values[RUN] = (uintptr_t)finalizer.run;
        entry->values[DATA] = (uintptr_t)finalizer.data;
        entry->tag = finalizer.rule;
    }
    return entry;
}

static struct guest_finalizer finalizer_of(const struct registry_entry *entry)
{
    return (struct guest_finalizer){ (void (*)(void *, void *))entry->values[RUN],
                                     (void *)entry->values[DATA], entry->tag };
}

static struct guest_finalizer take_out(struct registry *registry, size_t index)
{
    if (index == REGISTRY_ABSENT)
        return (struct guest_finalizer){ 0 };
    struct guest_finalizer finalizer = finalizer_of(registry_at(registry, index));
    registry_remove(registry, index);
    return finalizer;
}

static void publish_queues(void)
{
    FOR_EACH_SERIES(series)
    STORE_RELAXED(annotation_signals.are_due[series], due[series].count > 0);
}

/* If there is no memory, it stays where it is. */
static bool transfer(struct registry *from, size_t index, struct registry *to)
{
    const struct registry_entry *entry = registry_at(from, index);
    if (!put(to, entry->key, finalizer_of(entry)))
        return false;
    registry_remove(from, index);
    return true;
}

bool guest_finalizer_exchange(enum finalizer_series series, uintptr_t block,
                              struct guest_finalizer *finalizer)
{
    struct registry *registry = &waiting[series];
    struct guest_finalizer wanted = *finalizer;
    lock_take(LOCK_ANNOTATIONS);
    *finalizer = take_out(registry, registry_find(registry, block));
    bool is_done = !wanted.run || put(registry, block, wanted);
    if (wanted.run && !finalizer->run) {
        annotations_flag_block(block, FLAG_ANNOTATED);
        annotations_count_registration(FINALIZER_PRESSURE_BYTES);
    }
    lock_give(LOCK_ANNOTATIONS);
    return is_done;
}

void *guest_finalizer_take_due(enum finalizer_series series, struct guest_finalizer *finalizer)
{
    struct registry *registry = &due[series];
    void *block = NULL;
    lock_take(LOCK_ANNOTATIONS);
    if (registry->count) {
        block = (void *)registry_at(registry, registry->count - 1)->key;
        *finalizer = take_out(registry, registry->count - 1);
    }
    publish_queues();
    KEEP_IN_REGISTER(block);
    lock_give(LOCK_ANNOTATIONS);
    return block;
}

bool guest_finalizers_make_all_due(void)
{
    struct registry *from = &waiting[SERIES_FINALIZERS];
    struct registry *to = &due[SERIES_FINALIZERS];
    lock_take(LOCK_ANNOTATIONS);
    /* The program gets blocks that it could not reach, and that a twin may have found dead. */
    if (from->count)
        annotation_signals.has_revealed = true;
    for (size_t index = from->count; index-- > 0;)
        if (registry_find(to, registry_at(from, index)->key) == REGISTRY_ABSENT)
            transfer(from, index, to);
    publish_queues();
    bool any = to->count;
    lock_give(LOCK_ANNOTATIONS);
    return any;
}

bool guest_disclaimer_is_due(uintptr_t block, bool revives)
{
    if (!guest_finalizers_count(SERIES_DISCLAIMERS, true))
        return false;
    lock_take(LOCK_ANNOTATIONS);
    size_t index = registry_find(&due[SERIES_DISCLAIMERS], block);
    /* Without the memory to wait again, it does without its procedure. */
    if (index != REGISTRY_ABSENT && revives)
        put(&waiting[SERIES_DISCLAIMERS], block, take_out(&due[SERIES_DISCLAIMERS], index));
    lock_give(LOCK_ANNOTATIONS);
    return index != REGISTRY_ABSENT;
}

size_t guest_finalizers_count(enum finalizer_series series, bool are_due)
{
    return LOAD_RELAXED((are_due ? due : waiting)[series].count);
}

bool guest_finalizers_exist(void)
{
    FOR_EACH_SERIES(series)
    if (guest_finalizers_count(series, false) || guest_finalizers_count(series, true))
        return true;
    return false;
}

void guest_finalizers_forget(uintptr_t block)
{
    FOR_EACH_SERIES(series)
    {
        take_out(&waiting[series], registry_find(&waiting[series], block));
        take_out(&due[series], registry_find(&due[series], block));
    }
}

void guest_finalizers_visit(registration_visitor *visit)
{
    for (size_t index = 0; index < waiting[SERIES_FINALIZERS].count; index++) {
        const struct registry_entry *entry = registry_at(&waiting[SERIES_FINALIZERS], index);
        visit("finalizer", entry->key, entry->values[RUN]);
    }
}

static void visit_all(const struct registry *registry, void (*visit)(uintptr_t address))
{
    for (size_t index = 0; index < registry->count; index++) {
        visit(registry_at(registry, index)->key);
        visit(registry_at(registry, index)->values[DATA]);
    }
}

void guest_finalizers_visit_kept(void (*visit)(uintptr_t address))
{
    FOR_EACH_SERIES(series)
    {
        visit_all(&waiting[series], visit);
        visit_all(&due[series], visit);
    }
}

void guest_finalizers_unsettle(void)
{
    FOR_EACH_SERIES(series)
    waiting[series].settled = due[series].settled = 0;
}

void guest_finalizers_start_pass(void)
{
    FOR_EACH_SERIES(series)
    {
        registry_start_pass(&waiting[series]);
        registry_start_pass(&due[series]);
    }
}

/* Each marks from an entry's roots, and says whether its block is marked. */

static bool mark_waiting(const struct registry_entry *entry, void *marker)
{
    if (entry->values[DATA])
        marker_follow(marker, entry->values[DATA]);
    return !(state_at(entry->key) & marking.unmarked_states);
}

static bool mark_due(const struct registry_entry *entry, void *marker)
{
    marker_mark(marker, entry->key);
    return mark_waiting(entry, marker);
}

bool guest_finalizers_settle_some(struct marker *marker, size_t most)
{
    FOR_EACH_SERIES(series)
    if (!registry_settle_some(&waiting[series], most, mark_waiting, marker) ||
        !registry_settle_some(&due[series], most, mark_due, marker))
        return false;
    return true;
}

void guest_finalizers_mark_roots(struct marker *marker)
{
    FOR_EACH_SERIES(series)
    {
        FOR_EACH_UNSETTLED(&waiting[series], index)
        {
            uintptr_t data = registry_at(&waiting[series], index)->values[DATA];
            if (data)
                marker_follow(marker, data);
        }
        FOR_EACH_UNSETTLED(&due[series], index)
        mark_due(registry_at(&due[series], index), marker);
    }
}

void guest_finalizers_spare(struct marker *marker)
{
    FOR_EACH_SERIES(series)
    FOR_EACH_UNSETTLED(&waiting[series], index)
    marker_mark(marker, registry_at(&waiting[series], index)->key);
}

/* Marks what the block points to, but not the block. True if it may have marked anything. */
static bool mark_successors(struct marker *marker, const struct block *block, bool ignores_self)
{
    if (block->kind == BESOM_DATA)
        return false;
    if (block->shape && block->shape->procedure && !ignores_self) {
        block->shape->procedure(block->shape, block->range);
        return true;
    }
    bool marked = false;
    for (uintptr_t at = block->range.start; at < block->range.end; at += sizeof(uintptr_t)) {
        uintptr_t word = word_at(at) & ADDRESS_MASK;
        if (state_at(word) & marking.unmarked_states &&
            shape_shows(block->shape, block->range, at) &&
            !(ignores_self && range_contains(block->range, word))) {
            marker_mark(marker, word);
            marked = true;
        }
    }
    return marked;
}

static void order(const struct registry_entry *entry, enum finalizer_series series,
                  struct marker *marker, void (*drain)(void))
{
    struct block block;
    if (entry->tag == FINALIZE_UNORDERED || !block_find(entry->key, &block) ||
        !(*block.state & marking.unmarked_states) ||
        !mark_successors(marker, &block, entry->tag == FINALIZE_IGNORING_SELF) ||
        series == SERIES_DISCLAIMERS)
        return;
    /* Only now can a cycle be told from a chain. */
    drain();
    if (*block.state == heap.marked)
        annotation_signals.cycle = ~entry->key;
}

void guest_finalizers_order(struct marker *marker, void (*drain)(void))
{
    FOR_EACH_SERIES(series)
    FOR_EACH_UNSETTLED(&waiting[series], index)
    order(registry_at(&waiting[series], index), series, marker, drain);
    drain();
}

/* All are chosen before any is marked, since a marker thread may start on that at once. True if
 * it left some for later. */
static bool choose(enum finalizer_series series, bool takes_last, struct marker *marker)
{
    struct registry *registry = &waiting[series];
    bool left_some = false;
    FOR_EACH_UNSETTLED(registry, index)
    {
        const struct registry_entry *entry = registry_at(registry, index);
        uintptr_t block = entry->key;
        if (!(state_at(block) & marking.unmarked_states))
            continue;
        if (entry->tag == FINALIZE_LAST && !takes_last)
            left_some = true;
        else if (!transfer(registry, index, &due[series]))
            marker_mark(marker, block);
        else if (series == SERIES_FINALIZERS && annotation_signals.on_due)
            annotation_signals.on_due((void *)block);
    }
    return left_some;
}

static void mark_chosen(struct registry *registry, struct marker *marker, void (*drain)(void))
{
    FOR_EACH_UNSETTLED(registry, index)
    marker_mark(marker, registry_at(registry, index)->key);
    registry->settled = registry->count;
    drain();
}

void guest_finalizers_queue(enum finalizer_series series, struct marker *marker,
                            void (*drain)(void))
{
    bool left_some = choose(series, false, marker);
    publish_queues();
    mark_chosen(&due[series], marker, drain);
    if (left_some && !marking.failed) {
        choose(series, true, marker);
        publish_queues();
        mark_chosen(&due[series], marker, drain);
    }
    waiting[series].settled = waiting[series].count;
}
