/* libgc's normal objects are plain blocks, its atomic ones data blocks, and its uncollectable ones
 * pinned. Each has a spare byte, so that a pointer one past its end keeps it from anywhere. */
#include "heap/size_class.h"
#include "libgc/layer.h"

#include <errno.h>
#include <string.h>

enum { MANY_BYTES = 4096 };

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

void GC_set_max_heap_size(size_t size)
{
    STORE_RELAXED(heap_limit, size);
}

/* Besom gives larger blocks a spare byte itself. */
static ALWAYS_INLINE size_t padded(size_t size)
{
    return size < SPARE_BYTE_FROM ? size + LOAD_RELAXED(spare_bytes) : size;
}

static bool exceeds(size_t limit, size_t size)
{
    return size > size_excess(limit, bridge.measure().in_use);
}

static bool make_room(size_t size)
{
    size_t limit = LOAD_RELAXED(heap_limit);
    if (LIKELY(!limit) || !exceeds(limit, size))
        return true;
    besom_collect();
    return !exceeds(limit, size);
}

static void *try_to_allocate(enum besom_kind kind, size_t alignment, size_t size)
{
    bool entered = allocation_lock_enter();
    void *block = !make_room(size)            ? NULL
                  : alignment > GRANULE_BYTES ? besom_alloc_aligned(kind, alignment, size)
                  : kind == BESOM_PLAIN       ? (besom_alloc)(size)
                                              : (besom_alloc_data)(size);
    allocation_lock_leave(entered);
    return block;
}

static void *out_of_memory(size_t size)
{
    warn_program("besom: no memory for an object of %lu bytes\n", size);
    errno = ENOMEM;
    return GC_get_oom_fn()(size);
}

/* The collection that failed to make room may have queued finalizers, which hold memory. */
static void *allocate_slowly(enum besom_kind kind, size_t alignment, size_t size)
{
    start_if_needed();
    collection_follow_up();
    void *block = try_to_allocate(kind, alignment, padded(size));
    if (UNLIKELY(!block) && GC_should_invoke_finalizers()) {
        collection_follow_up();
        block = try_to_allocate(kind, alignment, padded(size));
    }
    return LIKELY(block) ? block : out_of_memory(size);
}

static ALWAYS_INLINE void *decline(size_t size)
{
    (void)size;
    return NULL;
}

/* A size that wraps round selects the run of class 0, which is always empty. */
static ALWAYS_INLINE void *allocate(enum besom_kind kind, size_t size)
{
    void *block = besom_alloc_inline_(kind, size + LOAD_RELAXED(spare_bytes), decline);
    return LIKELY(block) ? block : allocate_slowly(kind, GRANULE_BYTES, size);
}

void *GC_malloc(size_t size)
{
    return allocate(BESOM_PLAIN, size);
}

void *GC_malloc_atomic(size_t size)
{
    return allocate(BESOM_DATA, size);
}

void *GC_malloc_ignore_off_page(size_t size)
{
    return allocate(BESOM_PLAIN, size);
}

void *GC_malloc_atomic_ignore_off_page(size_t size)
{
    return allocate(BESOM_DATA, size);
}

static void *allocate_uncollectable(enum besom_kind kind, size_t size)
{
    void *block = allocate(kind, size);
    uintptr_t start = bridge.start_of(block); /* the out-of-memory hook may return anything */
    if (!start)
        return block;
    if (!bridge.pin(start))
        return out_of_memory(size);
    __atomic_fetch_add(&GC_non_gc_bytes, bridge.describe(block).size, __ATOMIC_RELAXED);
    return block;
}

void *GC_malloc_uncollectable(size_t size)
{
    return allocate_uncollectable(BESOM_PLAIN, size);
}

void *GC_malloc_atomic_uncollectable(size_t size)
{
    return allocate_uncollectable(BESOM_DATA, size);
}

/* A list, linked through the first word of each. */
void *GC_malloc_many(size_t size)
{
    size = size_max(size, sizeof(void *));
    void *list = NULL;
    void **block;
    for (size_t bytes = 0; bytes < MANY_BYTES && (block = GC_malloc(size)); bytes += size) {
        *block = list;
        list = block;
    }
    return list;
}

void *GC_memalign(size_t alignment, size_t size)
{
    if (alignment <= GRANULE_BYTES)
        return GC_malloc(size);
    if (alignment > SIZE_MAX / 2 + 1)
        return out_of_memory(size);
    return allocate_slowly(BESOM_PLAIN, (size_t)2 << (63 - __builtin_clzl(alignment - 1)), size);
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

/* A large atomic object may grow in place, and has nothing to clear or to pin again. */
static void *try_to_resize(void *block, struct block_facts old, size_t size)
{
    if (old.kind != BESOM_DATA || old.pinned || size_min(old.size, size) < SMALL_LIMIT)
        return NULL;
    bool entered = allocation_lock_enter();
    void *resized = make_room(size_excess(size, old.size)) ? bridge.reallocate(block, size) : NULL;
    allocation_lock_leave(entered);
    if (resized && resized != block)
        statistics_note_free(old.size);
    return resized;
}

static void *move(void *block, struct block_facts old, size_t size)
{
    enum besom_kind kind = old.kind == BESOM_DATA ? BESOM_DATA : BESOM_PLAIN;
    void *moved = old.pinned ? allocate_uncollectable(kind, size) : allocate(kind, size);
    if (moved) {
        memcpy(moved, block, size_min(size, old.size));
        GC_free(block);
    }
    return moved;
}

/* What lies past a scanned object's size is kept zero, ready for it to grow again. */
void *GC_realloc(void *block, size_t size)
{
    if (!block)
        return GC_malloc(size);
    if (!size) {
        GC_free(block);
        return NULL;
    }
    struct block_facts old = bridge.describe(block);
    if (padded(size) <= old.size && (size >= old.size / 2 || old.size == GRANULE_BYTES)) {
        if (old.kind != BESOM_DATA)
            memset((char *)block + size, 0, old.size - size);
        return block;
    }
    void *resized = try_to_resize(block, old, size);
    return resized ? resized : move(block, old, size);
}

void GC_free(void *block)
{
    if (!block)
        return;
    struct block_facts freed = bridge.free(block);
    statistics_note_free(freed.size);
    if (UNLIKELY(freed.pinned))
        __atomic_fetch_sub(&GC_non_gc_bytes, freed.size, __ATOMIC_RELAXED);
}

void *GC_base(void *address)
{
    return besom_base(address);
}

int GC_is_heap_ptr(const void *address)
{
    return GC_size(address) != 0;
}

size_t GC_size(const void *block)
{
    return bridge.describe(block).size;
}
