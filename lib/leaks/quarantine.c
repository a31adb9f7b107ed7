#include "leaks/quarantine.h"

#include "glibc/glibc.h"
#include "leaks/guarded_mapping.h"
#include "os/region.h"

#define KEPT_BYTES (32 * MIB)
#define RING_BYTES_LEAST MIB /* of blocks, for each size */
#define LARGE_BYTES (32 * MIB)

/* A block counts for no less, so that the lists have room; and no more, so that a few huge ones can
 * wait too. Those hold no more memory than this. */
#define KEPT_CHARGE_LEAST ((size_t)32)
#define LARGE_CHARGE_LEAST ((size_t)SMALL_LIMIT)
#define LARGE_CHARGE_MOST QUARANTINE_RESIDENT_BYTES_MOST

enum {
    KEPT_PLACES = KEPT_BYTES / KEPT_CHARGE_LEAST,
    LARGE_PLACES = 2 * LARGE_BYTES / LARGE_CHARGE_LEAST,
};

/* The counters only share out places, and order nothing. */
struct list {
    _Alignas(CACHE_LINE_BYTES) void **places;
    size_t capacity; /* a power of two */
    size_t added;
};

static struct range memory;
static struct list kept, large, rings[CLASSES_PER_KIND];

static _Atomic ptrdiff_t left_to_keep; /* bytes */
static _Atomic size_t large_bytes, large_removed;

static size_t ring_capacity(size_t slot_size)
{
    size_t capacity = 1;
    while (slot_size && capacity * slot_size < RING_BYTES_LEAST)
        capacity *= 2;
    return capacity;
}

/* Returns the bytes that they take from `start` on. */
static size_t lay_out(uintptr_t start, size_t kept_places)
{
    kept = (struct list){ (void **)start, kept_places, 0 };
    large = (struct list){ (void **)(start + kept_places * sizeof(void *)), LARGE_PLACES, 0 };
    uintptr_t end = (uintptr_t)large.places + LARGE_PLACES * sizeof(void *);
    for (size_t index = 0; index < CLASSES_PER_KIND; index++) {
        size_t capacity = ring_capacity(size_class_bytes[FIRST_KIND_CLASS + index]);
        rings[index] = (struct list){ (void **)end, capacity, 0 };
        end += capacity * sizeof(void *);
    }
    return end - start;
}

bool quarantine_create(bool keeps_first_for_good)
{
    size_t kept_places = keeps_first_for_good ? KEPT_PLACES : 0;
    uintptr_t start = guarded_mapping_create(align_up(lay_out(0, kept_places) + 1, PAGE_BYTES));
    if (!start)
        return false;
    memory = (struct range){ start, start + lay_out(start, kept_places) };
    left_to_keep = keeps_first_for_good ? KEPT_BYTES : 0;
    return true;
}

/* Atomic instructions would take most of the time. */
static ALWAYS_INLINE void *put(struct list *list, void *block)
{
    if (!glibc_is_single_threaded()) {
        size_t turn = __atomic_fetch_add(&list->added, 1, __ATOMIC_RELAXED);
        return __atomic_exchange_n(&list->places[turn & (list->capacity - 1)], block,
                                   __ATOMIC_ACQ_REL);
    }
    void **place = &list->places[list->added++ & (list->capacity - 1)];
    void *oldest = *place;
    KEEP_IN_REGISTER(oldest);
    compiler_fence();
    *place = block;
    /* The next to leave has long been out of the cache. */
    __builtin_prefetch(list->places[(list->added + 4) & (list->capacity - 1)], 1);
    return oldest;
}

void *quarantine_add_small(void *block, size_t size_class)
{
    if (LIKELY(left_to_keep <= 0))
        return put(&rings[size_class % CLASSES_PER_KIND], block);
    left_to_keep -= (ptrdiff_t)size_max(size_class_bytes[size_class], KEPT_CHARGE_LEAST);
    return put(&kept, block);
}

static size_t charge_for(const struct large *block)
{
    return size_min(size_max(block->size, LARGE_CHARGE_LEAST), LARGE_CHARGE_MOST);
}

static void release_large(void *block, void (*release)(void *block))
{
    if (!block)
        return;
    large_bytes -= charge_for(large_at((uintptr_t)block));
    release(block);
}

/* Under a limit on address space, a huge block may be all the room that the program has. */
void quarantine_add_large(const struct block *block, void (*release)(void *block))
{
    if (block->large->size > LARGE_CHARGE_MOST && window_is_tight()) {
        release((void *)block->range.start);
        return;
    }
    large_bytes += charge_for(block->large);
    release_large(put(&large, (void *)block->range.start), release);
    for (size_t turn;
         large_bytes > LARGE_BYTES && (turn = large_removed) < LOAD_RELAXED(large.added);)
        if (atomic_compare_exchange_weak(&large_removed, &turn, turn + 1))
            release_large(
                __atomic_exchange_n(&large.places[turn % LARGE_PLACES], NULL, __ATOMIC_ACQ_REL),
                release);
}

static size_t places_used(const struct list *list)
{
    return size_min(LOAD_RELAXED(list->added), list->capacity);
}

static void visit_list(const struct list *list, void (*visit)(const struct block *block))
{
    struct block block;
    for (size_t index = 0; index < places_used(list); index++)
        if (block_find((uintptr_t)list->places[index], &block))
            visit(&block);
}

void quarantine_visit(void (*visit)(const struct block *block))
{
    visit_list(&kept, visit);
    visit_list(&large, visit);
    for (size_t index = 0; index < CLASSES_PER_KIND; index++)
        visit_list(&rings[index], visit);
}

static void leave_alone(void *block)
{
    (void)block;
}

static void forget_list(const struct list *list)
{
    for (size_t index = 0; index < places_used(list); index++) {
        void *block = __atomic_exchange_n(&list->places[index], NULL, __ATOMIC_ACQ_REL);
        if (list == &large)
            release_large(block, leave_alone);
    }
}

void quarantine_forget(void)
{
    forget_list(&kept);
    forget_list(&large);
    for (size_t index = 0; index < CLASSES_PER_KIND; index++)
        forget_list(&rings[index]);
}

struct range quarantine_memory(void)
{
    return memory;
}
