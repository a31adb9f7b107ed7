/* An object has a spare byte, so that a pointer one past its end keeps it from anywhere. */
#include "alloc/thread.h"
#include "libgc/kinds.h"

#include <errno.h>
#include <string.h>

enum {
    /* Up to here each number of granules is a size class. */
    INLINE_BYTES_MOST = 256,
    /* A young collection makes what is left of a list old, and follows it link by link. */
    LIST_BYTES_MOST = 2048,
};

int GC_all_interior_pointers = 1;

static size_t spare_bytes = 1; /* 0 once the program has waived pointers past the end */
static size_t heap_limit;      /* 0 for none */

int GC_get_all_interior_pointers(void)
{
    return GC_all_interior_pointers;
}

void GC_set_all_interior_pointers(int value)
{
    GC_all_interior_pointers = value != 0;
    STORE_RELAXED(spare_bytes, value != 0);
}

size_t allocation_spare_bytes(void)
{
    return LOAD_RELAXED(spare_bytes);
}

void GC_set_max_heap_size(size_t size)
{
    STORE_RELAXED(heap_limit, size);
}

size_t allocation_limit(void)
{
    return LOAD_RELAXED(heap_limit);
}

/* Besom gives larger blocks a spare byte itself. */
static ALWAYS_INLINE size_t padded(size_t size)
{
    return size < SPARE_BYTE_FROM ? size + LOAD_RELAXED(spare_bytes) : size;
}

static bool exceeds(size_t limit, size_t size)
{
    return size > size_excess(limit, bridge.bound_use()) &&
           size > size_excess(limit, bridge.measure().in_use);
}

bool allocation_make_room(size_t size)
{
    size_t limit = LOAD_RELAXED(heap_limit);
    if (LIKELY(!limit) || !exceeds(limit, size))
        return true;
    struct errand_state state = errand_begin(ERRAND_DEMAND);
    besom_collect();
    errand_end(state);
    return !exceeds(limit, size);
}

static void *try_to_allocate(const struct kind *kind, size_t alignment, size_t bytes)
{
    struct errand_state state = errand_begin(ERRAND_ALLOCATION);
    void *block =
        allocation_make_room(bytes) ? bridge.allocate(kind->shape, alignment, bytes) : NULL;
    errand_end(state);
    return block;
}

void *out_of_memory(size_t size)
{
    warn_program("besom: no memory for an object of %lu bytes\n", size);
    errno = ENOMEM;
    return GC_get_oom_fn()(size);
}

/* `bytes` has the spare one. The collection that failed to make room may have queued finalizers,
 * which hold memory. */
static void *allocate_anew(const struct kind *kind, size_t alignment, size_t bytes)
{
    collection_follow_up();
    void *block = try_to_allocate(kind, alignment, bytes);
    if (UNLIKELY(!block) && GC_should_invoke_finalizers()) {
        collection_follow_up();
        block = try_to_allocate(kind, alignment, bytes);
    }
    return block;
}

static void *allocate_or_fail(const struct kind *kind, size_t alignment, size_t bytes)
{
    start_if_needed();
    void *block = alignment <= GRANULE_BYTES ? bridge.take(kind->shape, bytes) : NULL;
    if (!block)
        block = allocate_anew(kind, alignment, bytes);
    if (UNLIKELY(GC_get_pages_executable()) && block)
        executable_prepare(block);
    return block;
}

NOINLINE static void *allocate_slowly(const struct kind *kind, size_t alignment, size_t size)
{
    void *block = allocate_or_fail(kind, alignment, padded(size));
    return LIKELY(block) ? block : out_of_memory(size);
}

/* This thread's run, if it has one and that has room. That of class 0 never has. */
static ALWAYS_INLINE struct besom_run_v1 *run_for(const struct kind *kind, size_t granules)
{
    struct shaped_runs *shaped =
        thread_heap_shaped(thread_fast_heap(), LOAD_RELAXED(kind->shape_number));
    return LIKELY(shaped && run_has_room(&shaped->runs[granules])) ? &shaped->runs[granules] : NULL;
}

/* A size that wraps round selects class 0. */
static ALWAYS_INLINE void *allocate(const struct kind *kind, size_t size)
{
    size_t bytes = size + LOAD_RELAXED(spare_bytes);
    size_t granules = (bytes + GRANULE_BYTES - 1) / GRANULE_BYTES;
    struct besom_run_v1 *run = LIKELY(bytes <= INLINE_BYTES_MOST) ? run_for(kind, granules) : NULL;
    return LIKELY(run) ? run_take(run, granules * GRANULE_BYTES)
                       : allocate_slowly(kind, GRANULE_BYTES, size);
}

/* False if there is no memory. The out-of-memory hook may have returned anything. */
static bool register_object(const struct kind *kind, void *object)
{
    struct block_facts facts = bridge.describe(object);
    if (facts.shape != kind->shape)
        return true;
    if (kind_is_uncollectable(kind)) {
        if (!bridge.pin(facts.start))
            return false;
        __atomic_fetch_add(&GC_non_gc_bytes, facts.size, __ATOMIC_RELAXED);
    }
    return !kind->disclaim || disclaimer_register(kind, facts.start);
}

NOINLINE static void *allocate_and_register(const struct kind *kind, size_t size)
{
    void *object = allocate(kind, size);
    return register_object(kind, object) ? object : out_of_memory(size);
}

static ALWAYS_INLINE void *allocate_of_kind(const struct kind *kind, size_t size)
{
    return UNLIKELY(LOAD_RELAXED(kind->needs_registration)) ? allocate_and_register(kind, size)
                                                            : allocate(kind, size);
}

void *kind_allocate(const struct kind *kind, size_t size)
{
    return allocate_of_kind(kind, size);
}

void *GC_malloc(size_t size)
{
    return allocate_of_kind(&kinds[KIND_NORMAL], size);
}

void *GC_malloc_atomic(size_t size)
{
    return allocate_of_kind(&kinds[KIND_ATOMIC], size);
}

void *GC_malloc_ignore_off_page(size_t size)
{
    return GC_malloc(size);
}

void *GC_malloc_atomic_ignore_off_page(size_t size)
{
    return GC_malloc_atomic(size);
}

void *GC_malloc_stubborn(size_t size)
{
    return GC_malloc(size);
}

void *GC_malloc_uncollectable(size_t size)
{
    return allocate_and_register(&kinds[KIND_UNCOLLECTABLE], size);
}

void *GC_malloc_atomic_uncollectable(size_t size)
{
    return allocate_and_register(&kinds[KIND_ATOMIC_UNCOLLECTABLE], size);
}

static ALWAYS_INLINE const struct kind *existing(int kind)
{
    return LIKELY((unsigned)kind < KINDS_MOST && LOAD_RELAXED(kinds[kind].shape))
               ? &kinds[kind]
               : kind_numbered(kind);
}

void *GC_generic_malloc(size_t size, int kind)
{
    return allocate_of_kind(existing(kind), size);
}

void *GC_malloc_kind(size_t size, int kind) __attribute__((alias("GC_generic_malloc")));
void *GC_malloc_kind_global(size_t size, int kind) __attribute__((alias("GC_generic_malloc")));
void *GC_generic_malloc_ignore_off_page(size_t size, int kind)
    __attribute__((alias("GC_generic_malloc")));
void *GC_generic_or_special_malloc(size_t size, int kind)
    __attribute__((alias("GC_generic_malloc")));

void *GC_generic_malloc_uncollectable(size_t size, int kind)
{
    void *object = GC_generic_malloc(size, kind);
    uintptr_t start = bridge.start_of(object);
    return !start || bridge.pin(start) ? object : out_of_memory(size);
}

/* The slots are linked, and the list is handed over, while they are still in the run, where a pause
 * holds them. One store then takes them all. So no pause sees a list in the making, whose links it
 * would not follow through atomic objects.
 *
 * Such a pause makes `first` old, leaves the held slots young, and forgets the store that links
 * them. So that store is made again, with a register keeping the second slot until then. */
static void hand_over_run(struct besom_run_v1 *run, size_t slot_size, void **first, void **list)
{
    uintptr_t end = size_min(run->limit, run->cursor + LIST_BYTES_MOST);
    uintptr_t slot = run->cursor;
    void *second = (void *)slot;
    *first = second;
    for (; slot + slot_size < end; slot += slot_size)
        *(uintptr_t *)slot = slot + slot_size;
    *(uintptr_t *)slot = 0;
    compiler_fence();
    *list = first;
    compiler_fence();
    run->cursor = slot + slot_size;
    compiler_fence();
    STORE_RELAXED(*first, second);
}

/* The size already has any spare byte. */
void GC_generic_malloc_many(size_t size, int number, void **list)
{
    const struct kind *kind = existing(number);
    size = size_max(size, sizeof(void *));
    void **first = allocate_or_fail(kind, GRANULE_BYTES, size);
    bool is_alone = !first || size > INLINE_BYTES_MOST || LOAD_RELAXED(kind->needs_registration) ||
                    GC_get_find_leak();
    size_t granules = (size + GRANULE_BYTES - 1) / GRANULE_BYTES;
    struct besom_run_v1 *run = is_alone ? NULL : run_for(kind, granules);
    if (run) {
        hand_over_run(run, granules * GRANULE_BYTES, first, list);
        return;
    }
    if (first)
        *first = NULL;
    *list = !kind->needs_registration || register_object(kind, first) ? first : NULL;
}

void *GC_malloc_many(size_t size)
{
    void *list;
    GC_generic_malloc_many(padded(size), KIND_NORMAL, &list);
    return list;
}

static void *allocate_aligned(size_t alignment, size_t size)
{
    void *object = allocate_slowly(&kinds[KIND_NORMAL], alignment, size);
    return !kinds[KIND_NORMAL].needs_registration || register_object(&kinds[KIND_NORMAL], object)
               ? object
               : out_of_memory(size);
}

void *GC_memalign(size_t alignment, size_t size)
{
    if (alignment <= GRANULE_BYTES)
        return GC_malloc(size);
    if (alignment > SIZE_MAX / 2 + 1)
        return out_of_memory(size);
    return allocate_aligned((size_t)2 << (63 - __builtin_clzl(alignment - 1)), size);
}

int GC_posix_memalign(void **result, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = GC_memalign(alignment, size);
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

static char *copy_text(const char *text, size_t length)
{
    char *copy = GC_malloc_atomic(length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

char *GC_strdup(const char *text)
{
    return text ? copy_text(text, strlen(text)) : NULL;
}

char *GC_strndup(const char *text, size_t most)
{
    return copy_text(text, strnlen(text, most));
}
