#include "heap/thread_heap.h"

#include "arch/processor.h"
#include "heap/shares.h"
#include "os/metadata.h"

#include <string.h>

enum {
    /* A thread's first claim in a class is small, so that many threads cost little. */
    FIRST_CLAIM_BYTES = 512,
    CLAIM_DOUBLINGS = 6,
    PREFETCHED_BYTES = 1024,
    ENDED_THREAD = -1,
};

static struct link thread_heaps = { &thread_heaps, &thread_heaps };

/* A word of bits for each 64 classes, and then one for each shape. */
enum { UNSHAPED_WORDS = SIZE_CLASS_COUNT / 64 };

static uint64_t used_word(const struct thread_heap *local, unsigned word)
{
    if (word < UNSHAPED_WORDS)
        return local->used_classes[word];
    const struct shaped_runs *shaped = local->shaped[word - UNSHAPED_WORDS];
    return shaped ? shaped->used_classes : 0;
}

static unsigned first_class_of_word(unsigned word)
{
    if (word < UNSHAPED_WORDS)
        return 64 * word;
    const struct shape *shape = shapes[word - UNSHAPED_WORDS];
    return shape->number * SHAPE_CLASS_STEP + FIRST_KIND_CLASS +
           shape_kind(shape) * CLASSES_PER_KIND;
}

#define FOR_EACH_USED_CLASS(local, size_class)                                                     \
    for (unsigned word = 0, size_class = 0; word < UNSHAPED_WORDS + (local)->shaped_count; word++) \
        for (uint64_t rest = used_word(local, word);                                               \
             rest &&                                                                               \
             ((size_class) = first_class_of_word(word) + (unsigned)__builtin_ctzll(rest), true);   \
             rest &= rest - 1)

/* What a thread has for one class. */
struct supply {
    struct besom_run_v1 *run; /* NULL if it has nothing of that shape yet */
    struct claim *claim;
    uint8_t *refills;
    uint64_t *used;
};

static ALWAYS_INLINE struct supply supply_of(const struct thread_heap *heap_of_thread,
                                             unsigned size_class)
{
    struct thread_heap *local = (struct thread_heap *)heap_of_thread;
    if (LIKELY(size_class < SIZE_CLASS_COUNT))
        return (struct supply){ &local->runs[size_class], &local->claims[size_class],
                                &local->refills[size_class],
                                &local->used_classes[size_class / 64] };
    struct shaped_runs *shaped = thread_heap_shaped(local, size_class / SHAPE_CLASS_STEP);
    unsigned index = size_class % CLASSES_PER_KIND;
    return shaped ? (struct supply){ &shaped->runs[index], &shaped->claims[index],
                                     &shaped->refills[index], &shaped->used_classes }
                  : (struct supply){ 0 };
}

static size_t slot_size_of(unsigned size_class)
{
    return size_class_bytes[size_class % SHAPE_CLASS_STEP];
}

static void use_class(uint64_t *used, unsigned size_class)
{
    uint64_t bit = (uint64_t)1 << size_class % 64;
    if (*used & bit)
        return;
    *used |= bit;
    shares_add(1);
}

/* Only the plain classes have a cache. */
static const struct free_cache *cache_of(const struct thread_heap *local, unsigned size_class)
{
    static const struct free_cache none;
    return size_class < PLAIN_CLASS_COUNT ? &local->caches[size_class] : &none;
}

static ALWAYS_INLINE struct range claimed_range(const struct claim *claim, size_t run)
{
    uintptr_t start = heap.small_start + claim->span * SPAN_BYTES;
    size_t slot_size = heap.spans[claim->span].slot_size;
    return (struct range){ start + claim->runs[run].first * slot_size,
                           start + claim->runs[run].end * slot_size };
}

static void visit_runs(const struct thread_heap *local, unsigned size_class, range_visitor *visit,
                       void *context)
{
    struct supply supply = supply_of(local, size_class);
    const struct besom_run_v1 *run = supply.run;
    const struct claim *claim = supply.claim;
    size_t slot_size = slot_size_of(size_class);
    if (!claim)
        return;
    if (run_has_room(run) && run_address(run->cursor) == run->cursor)
        visit((struct range){ run->cursor, run->limit }, context);
    else if (run_has_room(run))
        visit((struct range){ ~run->limit + slot_size, ~run->cursor + slot_size }, context);
    for (size_t i = claim->next; i < claim->count; i++)
        visit(claimed_range(claim, i), context);
}

struct thread_heap *thread_heap_create(pid_t owner)
{
    struct thread_heap *local = metadata_allocate(sizeof *local);
    if (!local)
        return NULL;
    local->owner = owner;
    /* Counted, so that heaps which ended threads leave behind bring on the pause that drops
     * them. */
    heap.in_use += sizeof *local;
    lock_take(LOCK_THREAD_HEAPS);
    list_push(&thread_heaps, &local->link);
    lock_give(LOCK_THREAD_HEAPS);
    return local;
}

static void free_run(struct range slots, void *unused)
{
    (void)unused;
    central_free_run(slots);
}

void thread_heap_flush(struct thread_heap *local)
{
    /* The lock keeps pauses out while slots are both free and listed. */
    lock_take(LOCK_THREAD_HEAPS);
    FOR_EACH_USED_CLASS(local, size_class)
    {
        struct supply supply = supply_of(local, size_class);
        ASSERT(supply.claim);
        visit_runs(local, size_class, free_run, NULL);
        supply.run->limit = 0;
        supply.claim->count = 0;
        if (size_class < PLAIN_CLASS_COUNT)
            cache_empty(&local->caches[size_class]);
    }
    lock_give(LOCK_THREAD_HEAPS);
}

static void free_metadata(struct thread_heap *local)
{
    caches_close(local->caches, &local->growth);
    for (unsigned word = 0; word < UNSHAPED_WORDS + local->shaped_count; word++)
        shares_remove((size_t)__builtin_popcountll(used_word(local, word)));
    for (size_t shape = 0; shape < local->shaped_count; shape++)
        if (local->shaped[shape])
            metadata_free(local->shaped[shape], sizeof(struct shaped_runs));
    if (local->shaped)
        metadata_free((void *)local->shaped, local->shaped_count * sizeof(void *));
    heap.in_use -= sizeof *local;
    metadata_free(local, sizeof *local);
}

void thread_heap_destroy(struct thread_heap *local)
{
    thread_heap_flush(local);
    lock_take(LOCK_THREAD_HEAPS);
    list_remove(&local->link);
    lock_give(LOCK_THREAD_HEAPS);
    free_metadata(local);
}

/* Zeroing a run just before its use also brings it into the cache, and erases stale pointers. */
static void start_next_run(struct besom_run_v1 *run, struct claim *claim, enum besom_kind kind)
{
    struct range slots = claimed_range(claim, claim->next);
    if (kind != BESOM_DATA) {
        uintptr_t zero_from = span_slot_range(&heap.spans[claim->span], claim->zero_from).start;
        memset((void *)slots.start, 0, size_excess(size_min(slots.end, zero_from), slots.start));
    }
    if (claim->descends) {
        size_t slot_size = heap.spans[claim->span].slot_size;
        slots = (struct range){ ~(slots.end - slot_size), ~(slots.start - slot_size) };
    }
    /* At each step the run is empty or right, and the claim lists it until the run does. */
    run->limit = 0;
    compiler_fence();
    run->cursor = slots.start;
    compiler_fence();
    run->limit = slots.end;
    compiler_fence();
    claim->next++;
    compiler_fence();
    /* The runs of a swept span are too scattered for the processor's own prefetcher. */
    if (claim->next < claim->count) {
        slots = claimed_range(claim, claim->next);
        for (size_t offset = 0; offset < size_min(range_size(slots), PREFETCHED_BYTES);
             offset += CACHE_LINE_BYTES)
            __builtin_prefetch((const char *)slots.start + offset, 1);
    }
}

/* Most stores initialise a new block. Leaving their cards clean spares a young collection the old
 * blocks that share those cards. Every pause takes the declaration back; the test comes last
 * because concurrent marking can start at any point before it. */
static void declare_fresh(struct besom_thread_v1 *thread, const struct besom_run_v1 *run)
{
    thread->fresh_size = 0;
    compiler_fence();
    thread->fresh_start = run->cursor;
    compiler_fence();
    thread->fresh_size = run->limit - run->cursor;
    compiler_fence();
    if (LOAD_RELAXED(heap.marking))
        thread->fresh_size = 0;
}

void *thread_heap_take(struct thread_heap *local, unsigned size_class)
{
    struct supply supply = supply_of(local, size_class);
    enum besom_kind kind = size_class_kind(size_class % SHAPE_CLASS_STEP);
    if (UNLIKELY(!supply.run))
        return NULL;
    if (!run_has_room(supply.run)) {
        if (supply.claim->next >= supply.claim->count)
            return NULL;
        start_next_run(supply.run, supply.claim, kind);
        if (kind == BESOM_TRACKED)
            declare_fresh(&local->inlined, supply.run);
    }
    return run_take(supply.run, slot_size_of(size_class));
}

static bool widen_shaped(struct thread_heap *local, size_t count)
{
    struct shaped_runs **wider = metadata_allocate(count * sizeof(void *));
    if (!wider)
        return false;
    if (local->shaped) {
        memcpy((void *)wider, (void *)local->shaped, local->shaped_count * sizeof(void *));
        metadata_free((void *)local->shaped, local->shaped_count * sizeof(void *));
    }
    local->shaped = wider;
    local->shaped_count = count;
    return true;
}

static void open_shape(struct thread_heap *local, size_t shape)
{
    lock_take(LOCK_THREAD_HEAPS);
    if (shape < local->shaped_count || widen_shaped(local, 2 * shape + 4))
        local->shaped[shape] = metadata_allocate(sizeof(struct shaped_runs));
    lock_give(LOCK_THREAD_HEAPS);
}

size_t thread_heap_refill(struct thread_heap *local, unsigned size_class, size_t most_bytes)
{
    size_t shape = size_class / SHAPE_CLASS_STEP;
    if (shape && !thread_heap_shaped(local, shape))
        open_shape(local, shape);
    struct supply supply = supply_of(local, size_class);
    if (!supply.used)
        return 0;
    size_t slot_size = slot_size_of(size_class);
    size_t bytes = size_min((size_t)FIRST_CLAIM_BYTES << *supply.refills, share_bytes());
    size_t slots = size_max(size_min(bytes, most_bytes) / slot_size, 1);
    use_class(supply.used, size_class);
    if (size_class < PLAIN_CLASS_COUNT)
        local->growth.classes[size_class].ran_dry = true;
    slots = central_claim(size_class, slots, supply.claim);
    if (slots && *supply.refills < CLAIM_DOUBLINGS)
        ++*supply.refills;
    return slots * slot_size;
}

uint32_t thread_heap_claimed_span(const struct thread_heap *local, unsigned size_class)
{
    const struct claim *claim = supply_of(local, size_class).claim;
    return claim ? claim->span : 0;
}

void *thread_heap_cache(struct thread_heap *local, unsigned size_class, void *block)
{
    struct free_cache *cache = &local->caches[size_class];
    if (heap.spans[span_number_at((uintptr_t)block)].shape ||
        (!cache->bottom && !cache_open(cache, size_class)))
        return central_free_one(block);
    use_class(&local->used_classes[size_class / 64], size_class);
    if (*cache->top == block)
        return block;
    void *invalid = cache_make_room(local->caches, size_class, &local->growth);
    if (!invalid)
        cache_push(cache, block);
    return invalid;
}

size_t thread_heap_unused_bytes(const struct thread_heap *local)
{
    size_t bytes = local->owner ? sizeof *local : 0;
    FOR_EACH_USED_CLASS(local, size_class)
    {
        visit_runs(local, size_class, range_add_size, &bytes);
        bytes += cache_count(cache_of(local, size_class)) * slot_size_of(size_class);
    }
    return bytes;
}

static void clear_if_inside(struct range slots, void *address)
{
    if (range_contains(slots, *(uintptr_t *)address))
        *(uintptr_t *)address = 0;
}

bool thread_heap_lists(const struct thread_heap *local, uintptr_t block)
{
    const struct span *span = &heap.spans[span_number_at(block)];
    unsigned size_class = span->size_class + span->shape * (unsigned)SHAPE_CLASS_STEP;
    const struct free_cache *cache = cache_of(local, size_class);
    for (size_t i = 1; i <= cache_count(cache); i++)
        if ((uintptr_t)cache->bottom[i] == block)
            return true;
    visit_runs(local, size_class, clear_if_inside, &block);
    return block == 0;
}

static void set_states(struct range slots, void *state)
{
    size_t number = span_number_at(slots.start);
    struct span *span = &heap.spans[number];
    /* A block that the program freed twice can outlast its span in a cache. */
    if (!span_summary(number))
        return;
    size_t first = span_slot_at(span, slots.start);
    memset(span->states + first, *(uint8_t *)state, span_slot_at(span, slots.end - 1) + 1 - first);
    span_set_summary(number, span_summary(number) | SUMMARY_YOUNG);
}

static void set_listed_states(const struct thread_heap *local, uint8_t state)
{
    FOR_EACH_USED_CLASS(local, size_class)
    {
        visit_runs(local, size_class, set_states, &state);
        const struct free_cache *cache = cache_of(local, size_class);
        for (size_t i = cache_count(cache); i > 0; i--) {
            uintptr_t block = (uintptr_t)cache->bottom[i];
            set_states((struct range){ block, block + 1 }, &state);
        }
    }
}

void thread_heaps_drop_ended(bool (*is_alive)(pid_t thread))
{
    ASSERT_HELD(LOCK_THREAD_HEAPS);
    for (struct link *link = thread_heaps.next, *next; link != &thread_heaps; link = next) {
        struct thread_heap *local = LIST_ENTRY(link, struct thread_heap, link);
        next = link->next;
        if (local->owner == ENDED_THREAD || (local->owner && !is_alive(local->owner))) {
            list_remove(link);
            free_metadata(local);
        }
    }
}

void thread_heaps_hold_slots(void)
{
    for (struct link *link = thread_heaps.next; link != &thread_heaps; link = link->next)
        set_listed_states(LIST_ENTRY(link, struct thread_heap, link), STATE_HELD);
}

void thread_heaps_end_fresh(void)
{
    for (struct link *link = thread_heaps.next; link != &thread_heaps; link = link->next)
        LIST_ENTRY(link, struct thread_heap, link)->inlined.fresh_size = 0;
}

void thread_heaps_release_slots(void)
{
    for (struct link *link = thread_heaps.next; link != &thread_heaps; link = link->next)
        set_listed_states(LIST_ENTRY(link, struct thread_heap, link), STATE_YOUNG);
}

void thread_heaps_adopt_after_fork(struct thread_heap *survivor, pid_t owner)
{
    for (struct link *link = thread_heaps.next; link != &thread_heaps; link = link->next) {
        struct thread_heap *local = LIST_ENTRY(link, struct thread_heap, link);
        if (local->owner != 0)
            local->owner = !survivor ? 0 : local == survivor ? owner : ENDED_THREAD;
    }
}
