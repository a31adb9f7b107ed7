/* The objects of a -DGC_DEBUG build. Each has a header that says where it was allocated, and a
 * canary on either side of what the program asked for. */
#include "libgc/kinds.h"

#include <string.h>

#define FIRST_CANARY 0xbe50d3b65eedfaceU
#define LAST_CANARY 0xbe50e7d0f0b1ec75U

/* Its size is libgc's. */
struct header {
    const char *file;
    intptr_t line;
    size_t size;
    uintptr_t canary;
};

const size_t GC_debug_header_size = sizeof(struct header);

static atomic_bool is_in_use; /* only ever set */

size_t GC_get_debug_header_size(void)
{
    return sizeof(struct header);
}

static uintptr_t *last_canary_of(struct header *header)
{
    return (uintptr_t *)((char *)(header + 1) + align_up(header->size, sizeof(uintptr_t)));
}

static bool first_is_intact(const struct header *header)
{
    return header->canary == (FIRST_CANARY ^ (uintptr_t)header);
}

static bool last_is_intact(struct header *header, size_t room)
{
    return header->size <= room - sizeof *header - sizeof(uintptr_t) &&
           *last_canary_of(header) == (LAST_CANARY ^ (uintptr_t)header);
}

/* NULL unless a canary shows that it has one. */
static struct header *header_of(const struct block_facts *object)
{
    struct header *header = (struct header *)object->start;
    return object->size >= sizeof *header + sizeof(uintptr_t) &&
                   (first_is_intact(header) || last_is_intact(header, object->size))
               ? header
               : NULL;
}

/* A write before the object may have reached the file's name. */
struct origin debug_origin_of(const struct block_facts *object)
{
    const struct header *header = is_in_use ? header_of(object) : NULL;
    return header && first_is_intact(header)
               ? (struct origin){ header->file, (int)header->line, header->size }
               : (struct origin){ .size = object->size };
}

static void set_canaries(struct header *header)
{
    *last_canary_of(header) = LAST_CANARY ^ (uintptr_t)header;
    header->canary = FIRST_CANARY ^ (uintptr_t)header;
}

/* It reports the damage once, and then mends it or forgets that there is a header. */
static void check(const struct block_facts *object, void *unused)
{
    (void)unused;
    struct header *header = header_of(object);
    if (!header || (first_is_intact(header) && last_is_intact(header, object->size)))
        return;
    struct origin origin = debug_origin_of(object);
    if (!origin.file) {
        GC_err_printf("besom: the program has written before the start of the object at %p\n",
                      (void *)(header + 1));
        *header = (struct header){ "unknown", 0, header->size, 0 };
    } else {
        GC_err_printf(
            "besom: the program has written past the end of the object at %p (%s:%d, %zu bytes)\n",
            (void *)(header + 1), origin.file, origin.line, origin.size);
        header->size =
            size_min(header->size, align_down(object->size - sizeof *header, sizeof(uintptr_t)) -
                                       sizeof(uintptr_t));
    }
    set_canaries(header);
}

/* The lock keeps headers from being made or unmade meanwhile. */
void debug_check_heap(void)
{
    if (!is_in_use)
        return;
    bool entered = allocation_lock_insist();
    bridge.visit_marked_guests(check, NULL);
    allocation_lock_leave(entered);
}

static void *allocate(const struct kind *kind, size_t size, const char *file, int line)
{
    size_t total = sizeof(struct header) +
                   align_up(size_min(size, SIZE_MAX / 2), sizeof(uintptr_t)) + sizeof(uintptr_t);
    if (!atomic_exchange(&is_in_use, true))
        GC_register_displacement(sizeof(struct header));
    struct header *header = kind_allocate(kind, total);
    if (!header)
        return NULL;
    bool entered = allocation_lock_insist();
    *header = (struct header){ file ? file : "unknown", line, size, 0 };
    set_canaries(header);
    allocation_lock_leave(entered);
    return header + 1;
}

#define DEFINE_ALLOCATOR(name, kind)                            \
    void *name(size_t size, const char *file, int line)         \
    {                                                           \
        return allocate(kind_numbered(kind), size, file, line); \
    }

DEFINE_ALLOCATOR(GC_debug_malloc, KIND_NORMAL)
DEFINE_ALLOCATOR(GC_debug_malloc_ignore_off_page, KIND_NORMAL)
DEFINE_ALLOCATOR(GC_debug_malloc_stubborn, KIND_NORMAL)
DEFINE_ALLOCATOR(GC_debug_malloc_atomic, KIND_ATOMIC)
DEFINE_ALLOCATOR(GC_debug_malloc_atomic_ignore_off_page, KIND_ATOMIC)
DEFINE_ALLOCATOR(GC_debug_malloc_uncollectable, KIND_UNCOLLECTABLE)
DEFINE_ALLOCATOR(GC_debug_malloc_atomic_uncollectable, KIND_ATOMIC_UNCOLLECTABLE)

void *GC_debug_generic_or_special_malloc(size_t size, int kind, const char *file, int line)
{
    return allocate(kind_numbered(kind), size, file, line);
}

void *GC_debug_gcj_malloc(size_t size, void *type, const char *file, int line)
{
    if (!GC_gcj_debug_kind)
        abort_program("GC_debug_gcj_malloc: GC_init_gcj_malloc has not been called");
    void **object = allocate(&kinds[GC_gcj_debug_kind], size_max(size, sizeof type), file, line);
    if (object)
        *object = type;
    return object;
}

char *GC_debug_strndup(const char *text, size_t most, const char *file, int line)
{
    size_t length = strnlen(text, most);
    char *copy = GC_debug_malloc_atomic(length + 1, file, line);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

char *GC_debug_strdup(const char *text, const char *file, int line)
{
    return text ? GC_debug_strndup(text, strlen(text), file, line) : NULL;
}

/* It aborts unless the address is one that some allocation call returned. */
static struct block_facts facts_for(void *object, const char *call)
{
    struct block_facts facts = bridge.describe(object);
    if (!GC_base(object) || (facts.start != (uintptr_t)object &&
                             facts.start + sizeof(struct header) != (uintptr_t)object))
        abort_program("%s: %p is not an object, or has been freed", call, object);
    return facts;
}

void GC_debug_free(void *object)
{
    if (!object)
        return;
    struct block_facts facts = facts_for(object, "GC_debug_free");
    if (facts.start != (uintptr_t)object) {
        bool entered = allocation_lock_insist();
        check(&facts, NULL);
        struct header *header = header_of(&facts);
        if (header)
            header->canary = *last_canary_of(header) = 0;
        allocation_lock_leave(entered);
    }
    GC_free((void *)facts.start);
}

void *GC_debug_realloc(void *object, size_t size, const char *file, int line)
{
    if (!object)
        return GC_debug_malloc(size, file, line);
    struct block_facts facts = facts_for(object, "GC_debug_realloc");
    if (facts.start == (uintptr_t)object)
        return GC_realloc(object, size);
    void *moved = size ? allocate(kind_of(&facts), size, file, line) : NULL;
    size_t old_size =
        size_min(((struct header *)facts.start)->size, facts.size - sizeof(struct header));
    if (moved)
        memcpy(moved, object, size_min(size, old_size));
    if (moved || !size)
        GC_debug_free(object);
    return moved;
}

void *GC_debug_malloc_replacement(size_t size)
{
    return GC_debug_malloc(size, NULL, 0);
}

void *GC_debug_realloc_replacement(void *object, size_t size)
{
    return GC_debug_realloc(object, size, NULL, 0);
}

void GC_debug_register_displacement(size_t offset)
{
    GC_register_displacement(offset);
    GC_register_displacement(offset + sizeof(struct header));
}

void GC_debug_change_stubborn(const void *object)
{
    (void)object;
}

void GC_debug_end_stubborn_change(const void *object)
{
    if (!GC_base((void *)object))
        abort_program("GC_debug_end_stubborn_change: %p is not in an object", object);
}

void GC_debug_ptr_store_and_dirty(void *slot, const void *value)
{
    *(void **)GC_is_visible(slot) = GC_is_valid_displacement((void *)value);
}
