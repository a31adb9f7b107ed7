/* realloc, in place and moving, both ways. */
#include "garbage.h"
#include "mutator.h"
#include "stepper.h"

#include <malloc.h>

enum { GAINED_PAGES_MOST = 3 };

static void follow_move(struct place *block, char *start)
{
    if (stepper_ignores_free())
        garbage_add(block);
    garbage_note_allocation(start);
    block->start = start;
    /* The pin ended with the old block. */
    if (block->pinned)
        CHECK(besom_pin(start) == 0);
}

static size_t end_of_contents(struct place *block)
{
    size_t end = block->tinted;
    FOR_EACH_CELL(cell, block)
        end = cell->offset + WORD > end ? cell->offset + WORD : end;
    return end;
}

/* True if the block moved. */
static bool resize(struct place *block, size_t size)
{
    size_t old_size = block->size;
    struct part kept = { 0, least_of(size, old_size) };
    close_write(block);
    lift_guard(block);
    if (one_in(2))
        entrust(block, kept);
    erase_cells(block, (struct part){ kept.end, old_size });
    char *start = realloc(block->start, size);
    CHECK(start);
    bool moved = start != block->start;
    if (moved)
        follow_move(block, start);
    block->size = size;
    block->tinted = least_of(block->tinted, size);
    if (block->tinted == old_size && scale_of(size) < SPARSE)
        place_tint(block, size);
    if (!one_in(16))
        hollow_out(block, end_of_contents(block));
    repoint(block, old_size);
    entrust(block, (struct part){ kept.end, size });
    return moved;
}

static struct place *obtain(enum scale scale)
{
    return block_obtain(is_block_at, scale, any_allocator(), scale);
}

/* A small block can fill its slot. For a large one to count, it must gain pages. */
static size_t room_for(const struct place *block)
{
    size_t size = malloc_usable_size(block->start);
    if (scale_of(block->size) == SMALL)
        return size > block->size ? size : 0;
    size_t pages = 0;
    while (pages < GAINED_PAGES_MOST && stepper_is_vacant(block->start + size + 1 + pages * PAGE))
        pages++;
    return pages ? size + pages * PAGE : 0;
}

static bool has_room(const struct place *place, int scale)
{
    return is_block_at(place, scale) && room_for(place);
}

static bool is_tracked_with_room(const struct place *place, int scale)
{
    return has_room(place, scale) && place->kind == BESOM_TRACKED;
}

/* Plain blocks may outnumber the tracked ones by far. */
bool grow_in_place(int scale)
{
    struct place *block = one_in(2) ? block_obtain(is_tracked_with_room, scale, TRACKED, scale)
                                    : block_obtain(has_room, scale, any_allocator(), scale);
    size_t size = room_for(block);
    if (size && scale != SMALL)
        size -= below(PAGE - 2 * WORD);
    return size && !resize(block, size);
}

static bool lacks_room(const struct place *place, int scale)
{
    return is_block_at(place, scale) && (scale == SMALL || !room_for(place));
}

/* If every block has room, a new one may take some of it. */
bool grow_by_moving(int scale)
{
    if (!place_pick(lacks_room, scale))
        allocate_at(scale);
    struct place *block = block_obtain(lacks_room, scale, any_allocator(), scale);
    size_t size = size_at(between(scale, least_of(scale + one_in(4), HUGE)));
    while (size <= block->size && scale == SMALL)
        size = size_at(one_in(8) ? LARGE : SMALL);
    if (size <= block->size)
        size = block->size + between(1, block->size / 4 + WORD);
    return resize(block, size);
}

/* Below half its size, a large block gives up its tail. */
bool shrink_in_place(int scale)
{
    struct place *block = obtain(scale);
    size_t old_size = block->size;
    size_t size = between(old_size / (scale == SMALL ? 2 : 3), old_size - 1);
    return size >= WORD && (scale == SMALL || scale_of(size) != SMALL) && !resize(block, size);
}

bool shrink_by_moving(int scale)
{
    struct place *block = obtain(scale);
    size_t size = size_at(SMALL);
    return size < block->size && resize(block, size);
}
