#include "heap/shape.h"

#include "os/metadata.h"

#include <string.h>

struct shape *shapes[SHAPES_MOST];

static _Atomic size_t attempts;     /* only hands out numbers */
static atomic_bool have_procedures; /* only ever set, and before a block has one */

const struct shape *shape_create(const struct shape *model)
{
    size_t bits_size = align_up(model->layout.period, 64) / 8;
    size_t number = ++attempts;
    struct shape *shape =
        number < SHAPES_MOST ? metadata_allocate(sizeof *shape + bits_size) : NULL;
    if (!shape)
        return NULL;
    *shape = *model;
    if (bits_size)
        shape->layout.bits = memcpy(shape + 1, model->layout.bits, bits_size);
    shape->number = (unsigned)number;
    if (shape->procedure)
        have_procedures = true;
    __atomic_store_n(&shapes[number], shape, __ATOMIC_RELEASE);
    return shape;
}

bool shapes_have_procedures(void)
{
    return have_procedures;
}

bool shape_shows(const struct shape *shape, struct range slot, uintptr_t address)
{
    if (!shape || shape->scan != SCAN_SHAPE || shape->procedure)
        return !shape || shape->scan != SCAN_NOTHING;
    const struct layout *layout = &shape->layout;
    return address % sizeof(uintptr_t) == 0 &&
           range_contains(layout_extent(layout, slot), address) &&
           layout_has_bit(layout, (address - slot.start) / sizeof(uintptr_t) % layout->period);
}
