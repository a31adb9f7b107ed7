/* libgc's kinds of object. Each is a shape of Besom's, whose tag points to its record here. */
#ifndef BESOM_LIBGC_KINDS_H
#define BESOM_LIBGC_KINDS_H

#include "libgc/layer.h"

/* The first four have libgc's numbers. */
enum {
    KIND_ATOMIC,
    KIND_NORMAL,
    KIND_UNCOLLECTABLE,
    KIND_ATOMIC_UNCOLLECTABLE,
    KIND_TYPED,
    FIRST_CUSTOM_KIND,
    KINDS_MOST = 64
};

/* A kind has a free list for each number of granules up to half a page. */
enum { FREE_LIST_COUNT = 129 };

/* A descriptor's two lowest bits. */
enum { BY_LENGTH, BY_BITMAP, BY_PROCEDURE, BY_OBJECT, DESCRIPTOR_TAGS = 3 };

struct kind {
    const struct shape *shape; /* set last; NULL until then */
    unsigned shape_number;     /* a copy for the fast path, where 0 finds no run */
    int number;
    uintptr_t descriptor;
    bool adds_size;          /* of the object, to the descriptor */
    size_t element_size;     /* if its objects are arrays, whose elements the descriptor is for */
    bool needs_registration; /* it is uncollectable, or has a disclaim procedure */
    bool protects_referents; /* until the disclaim procedure has run */
    object_question *disclaim;
    type_describer *describe;
};

extern struct kind kinds[KINDS_MOST];

void kinds_start(void);

/* Gives the record its shape. False if there are too many, or there is no memory. */
bool kind_complete(struct kind *kind);

/* It aborts if there is none. */
struct kind *kind_numbered(int number);

/* A block that is not libgc's counts as normal or atomic. */
const struct kind *kind_of(const struct block_facts *object);

static inline bool kind_is_uncollectable(const struct kind *kind)
{
    return kind->number == KIND_UNCOLLECTABLE || kind->number == KIND_ATOMIC_UNCOLLECTABLE;
}

static inline bool kind_is_atomic(const struct kind *kind)
{
    return kind->number == KIND_ATOMIC || kind->number == KIND_ATOMIC_UNCOLLECTABLE;
}

/* If there is no memory, it returns what the program's hook does. */
void *kind_allocate(const struct kind *kind, size_t size);
void *out_of_memory(size_t size);

/* Has the kind's disclaim procedure called once the object is dead. False if there is no memory. */
bool disclaimer_register(const struct kind *kind, uintptr_t object);

/* The model of a kind's shape, whose bits are put in `bits`. An array's element may have as many
 * words as that has bits. */
enum { ELEMENT_WORDS_MOST = 4096 };
struct shape descriptor_model(const struct kind *kind, uint64_t bits[ELEMENT_WORDS_MOST / 64]);

/* Puts a procedure at a place that the program has chosen, and returns a descriptor for it. */
uintptr_t descriptor_for_procedure(int index, mark_procedure *procedure, uintptr_t environment);

#endif
