/* Shapes: the kinds of block that a program defines. A span or a large block has at most one, and
 * it says where the pointers are. Each shape has spans of its own in every size class, under that
 * class's lock, and runs of its own in each thread. A shape never changes and never goes. */
#ifndef BESOM_HEAP_SHAPE_H
#define BESOM_HEAP_SHAPE_H

#include "base/compiler.h"

#include <besom.h>

enum {
    SHAPES_MOST = 4096,
    CLASSES_PER_KIND = 64,
    SHELF_COUNT = 4,
    /* The blocks of a shape have the number of their class plus the shape's times this. */
    SHAPE_CLASS_STEP = 256,
};

/* How a block's contents are searched for pointers. The numbers are those of enum work_type. */
enum scan_method { SCAN_BYTES, SCAN_WORDS, SCAN_NOTHING, SCAN_SHAPE = 14 };

/* The words of a block that may be pointers. */
struct layout {
    const uint64_t *bits; /* one for each word of the period, from the lowest */
    size_t period;        /* words after which the bits repeat; 0 if there are no pointers */
    size_t most_bytes;    /* none lies further in */
    size_t tail_bytes;    /* or this near the slot's end */
};

struct shape {
    enum scan_method scan;
    struct layout layout; /* for SCAN_SHAPE */
    /* If not NULL, it finds a block's pointers: see mark/procedures.h. Such a block is zero from
     * the moment that it can be marked. */
    void (*procedure)(const struct shape *shape, struct range block);

    /* A guest is an object of another collector's interface. Its program frees all other memory by
     * hand, and so may keep its only pointer to that in what it declares to hold none. With
     * `hides_only_guests`, the words outside the layout keep every block that is no guest. */
    bool is_guest, hides_only_guests;
    uintptr_t tag; /* its maker's */

    unsigned number;
    uint32_t shelves[CLASSES_PER_KIND][SHELF_COUNT]; /* see central.c */
};

/* By number, from 1. An entry is set once, before the number is given out. */
extern struct shape *shapes[SHAPES_MOST] __attribute__((visibility("hidden")));

/* Copies the model and its bits. NULL if there are too many, or there is no memory. */
const struct shape *shape_create(const struct shape *model);

/* Whether any has a procedure. */
bool shapes_have_procedures(void);

static inline enum besom_kind shape_kind(const struct shape *shape)
{
    return shape->scan == SCAN_NOTHING ? BESOM_DATA : BESOM_PLAIN;
}

/* The part of a slot that the layout's bits apply to. */
static inline struct range layout_extent(const struct layout *layout, struct range slot)
{
    size_t size = size_min(size_excess(range_size(slot), layout->tail_bytes), layout->most_bytes);
    return (struct range){ slot.start, slot.start + (layout->period ? size : 0) };
}

static inline bool layout_has_bit(const struct layout *layout, size_t bit)
{
    return layout->bits[bit / 64] >> bit % 64 & 1;
}

/* Whether the word at that address in a slot is a pointer by its shape's word. The shape may be
 * NULL. Of a procedure nothing is known, so any word may be. */
bool shape_shows(const struct shape *shape, struct range slot, uintptr_t address);

#endif
