#include "libgc/kinds.h"

#include <stdlib.h>

enum {
    /* The descriptor lies in the second word of what an object's first word points to. */
    GCJ_DESCRIPTOR = -24 | BY_OBJECT,
};

struct kind kinds[KINDS_MOST];
int GC_gcj_kind, GC_gcj_debug_kind;

static _Atomic int kind_count = FIRST_CUSTOM_KIND; /* only hands out numbers */
static bool shares_heap_with_malloc;               /* set at the start */

bool kind_complete(struct kind *kind)
{
    uint64_t bits[ELEMENT_WORDS_MOST / 64];
    struct shape model = descriptor_model(kind, bits);
    model.is_guest = true;
    model.hides_only_guests = shares_heap_with_malloc;
    model.tag = (uintptr_t)kind;
    if (model.scan == SCAN_NOTHING && model.hides_only_guests)
        model.scan = SCAN_SHAPE;
    if (model.procedure)
        events_involve_program();
    const struct shape *shape = bridge.create_shape(&model);
    STORE_RELAXED(kind->shape_number, shape ? shape->number : 0);
    __atomic_store_n(&kind->shape, shape, __ATOMIC_RELEASE);
    return shape;
}

static void define(int number, uintptr_t descriptor, bool adds_size)
{
    struct kind *kind = &kinds[number];
    kind->number = number;
    kind->descriptor = descriptor;
    kind->adds_size = adds_size;
    kind->needs_registration = kind_is_uncollectable(kind);
    if (!kind_complete(kind))
        abort_program("there is no room for another kind of object");
}

void kinds_start(void)
{
    void *volatile sample = malloc(1);
    shares_heap_with_malloc = bridge.start_of(sample);
    free(sample);
    for (int number = 0; number < FIRST_CUSTOM_KIND; number++)
        define(number, 0, number != KIND_ATOMIC && number != KIND_ATOMIC_UNCOLLECTABLE);
}

struct kind *kind_numbered(int number)
{
    start_if_needed();
    if ((unsigned)number >= KINDS_MOST || !LOAD_RELAXED(kinds[number].shape))
        abort_program("there is no kind of object with the number %d", number);
    return &kinds[number];
}

const struct kind *kind_of(const struct block_facts *object)
{
    return object->shape && object->shape->is_guest
               ? (const struct kind *)object->shape->tag
               : kind_numbered(object->shows_word ? KIND_NORMAL : KIND_ATOMIC);
}

/* Besom has no free lists, so these stay empty, which sends their reader to an allocation call. */
void **GC_new_free_list(void)
{
    void **lists = calloc(FREE_LIST_COUNT, sizeof *lists);
    if (!lists)
        abort_program("GC_new_free_list: there is no memory");
    return lists;
}

void **GC_new_free_list_inner(void)
{
    return GC_new_free_list();
}

/* Whatever may hold a pointer is cleared. The rest is too if the program asks: no word of it shows.
 */
unsigned GC_new_kind(void **free_lists, uintptr_t descriptor, int adds_size, int clears)
{
    (void)free_lists;
    start_if_needed();
    int number = kind_count++;
    if (number >= KINDS_MOST)
        abort_program("GC_new_kind: there can be only %d kinds", KINDS_MOST);
    define(number, !descriptor && !adds_size && clears ? BY_BITMAP : descriptor, adds_size);
    return (unsigned)number;
}

unsigned GC_new_kind_inner(void **free_lists, uintptr_t descriptor, int adds_size, int clears)
{
    return GC_new_kind(free_lists, descriptor, adds_size, clears);
}

void GC_register_describe_type_fn(int kind, type_describer *describe)
{
    STORE_RELAXED(kind_numbered(kind)->describe, describe);
}

void GC_init_gcj_malloc(int index, void *procedure)
{
    start_if_needed();
    bool entered = allocation_lock_insist();
    if (!GC_gcj_kind) {
        uintptr_t for_debugging = descriptor_for_procedure(index, (mark_procedure *)procedure, 1);
        GC_gcj_debug_kind = (int)GC_new_kind(NULL, for_debugging, false, true);
        GC_gcj_kind = (int)GC_new_kind(NULL, (uintptr_t)GCJ_DESCRIPTOR, false, true);
    }
    allocation_lock_leave(entered);
}

void *GC_gcj_malloc(size_t size, void *type)
{
    if (!GC_gcj_kind)
        abort_program("GC_gcj_malloc: GC_init_gcj_malloc has not been called");
    void **object = kind_allocate(&kinds[GC_gcj_kind], size_max(size, sizeof type));
    if (object)
        *object = type;
    return object;
}

void *GC_gcj_malloc_ignore_off_page(size_t size, void *type)
{
    return GC_gcj_malloc(size, type);
}
