/* Typed allocation. Each descriptor, and each size of element with it, is a kind of its own, so an
 * object carries no descriptor. Past the limit on those an object is scanned whole, which
 * gc_typed.h allows. */
#include "libgc/kinds.h"

enum { TYPE_BITS = 11, TYPES_MOST = 1 << TYPE_BITS, PROBES_MOST = 64 };

/* A hash table. An entry is filled once, under the allocation lock, and its shape publishes it. */
static struct kind types[TYPES_MOST];

static const struct kind *add(struct kind *type, uintptr_t descriptor, size_t element_size)
{
    start_if_needed();
    bool entered = allocation_lock_insist();
    bool is_free = !type->shape;
    if (is_free) {
        type->number = KIND_TYPED;
        type->descriptor = descriptor;
        type->element_size = element_size;
    }
    bool has_shape = !is_free || kind_complete(type);
    allocation_lock_leave(entered);
    return has_shape ? type : NULL;
}

static const struct kind *type_for(uintptr_t descriptor, size_t element_size)
{
    size_t first = (descriptor ^ descriptor >> 32 ^ element_size << 16) * 0x9e3779b97f4a7c15U >>
                   (64 - TYPE_BITS);
    for (size_t probe = 0; probe < PROBES_MOST; probe++) {
        struct kind *type = &types[(first + probe) % TYPES_MOST];
        if (!__atomic_load_n(&type->shape, __ATOMIC_ACQUIRE) &&
            !add(type, descriptor, element_size))
            break;
        if (type->descriptor == descriptor && type->element_size == element_size)
            return type;
    }
    warn_program("besom: there are too many types, so an object of type %#lx is scanned whole\n",
                 descriptor);
    return kind_numbered(KIND_TYPED);
}

void *GC_malloc_explicitly_typed(size_t size, uintptr_t descriptor)
{
    return kind_allocate(type_for(descriptor, 0), size);
}

void *GC_malloc_explicitly_typed_ignore_off_page(size_t size, uintptr_t descriptor)
{
    return GC_malloc_explicitly_typed(size, descriptor);
}

void *GC_calloc_explicitly_typed(size_t count, size_t size, uintptr_t descriptor)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return out_of_memory(SIZE_MAX);
    if (count <= 1 || !size)
        return GC_malloc_explicitly_typed(total, descriptor);
    bool has_layout = size % sizeof(void *) == 0 && size / sizeof(void *) <= ELEMENT_WORDS_MOST;
    return kind_allocate(has_layout ? type_for(descriptor, size) : kind_numbered(KIND_TYPED),
                         total);
}
