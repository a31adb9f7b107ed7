/* Allocating, freeing and pinning blocks. */
#include "garbage.h"
#include "mutator.h"
#include "stepper.h"

#include <string.h>

static const size_t scale_starts[] = { WORD, 16 * KB, 256 * KB, 4 * MB };

enum scale scale_of(size_t size)
{
    enum scale scale = HUGE;
    while (size < scale_starts[scale])
        scale--;
    return scale;
}

/* Small sizes are few, so that slots are used again and plain spans stay under 4 MiB. Half of all
 * sizes fill their slot or their last page exactly. */
size_t size_at(enum scale scale)
{
    static const size_t small[] = { 16, 16, 32, 32, 48, 64, 64, 208, 512, 1024, 3072, 12288 };
    size_t least = scale_starts[scale] / PAGE + 1;
    size_t size = scale == SMALL ? small[below(COUNT(small))]
                                 : between(least, scale == LARGE ? 4 * least : least + 96) * PAGE;
    return one_in(2) ? size : size - between(1, WORD);
}

bool is_block_at(const struct place *place, int scale)
{
    return place->type == BLOCK && (int)scale_of(place->size) == scale;
}

enum allocator any_allocator(void)
{
    return one_in(4) ? TRACKED : below(ALLOCATOR_COUNT);
}

static enum besom_kind kind_from(enum allocator allocator)
{
    return allocator == TRACKED ? BESOM_TRACKED : allocator == DATA ? BESOM_DATA : BESOM_PLAIN;
}

static void *call_allocator(enum allocator allocator, size_t size)
{
    size_t alignment = (size_t)16 << (size < PAGE ? below(3) : below(12));
    void *block = NULL;
    if (allocator == ALIGNED_ALLOC)
        CHECK(posix_memalign(&block, alignment, size) == 0);
    else if (allocator < PLAIN)
        return allocator == MALLOC ? malloc(size) : calloc(1, size);
    else if (one_in(8))
        block = besom_alloc_aligned(kind_from(allocator), alignment, size);
    else
        return allocator == PLAIN     ? besom_alloc(size)
               : allocator == TRACKED ? besom_alloc_tracked(size)
                                      : besom_alloc_data(size);
    CHECK((uintptr_t)block % alignment == 0);
    return block;
}

static bool is_zero(const char *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

struct place *block_create(enum allocator allocator, enum scale scale)
{
    size_t size = size_at(scale);
    size_t tinted = scale < SPARSE || one_in(32) ? size : between(WORD, 8 * PAGE);
    char *start = call_allocator(allocator, size);
    CHECK(start);
    if (allocator == CALLOC || allocator == PLAIN || allocator == TRACKED)
        CHECK(is_zero(start, tinted) && start[size - 1] == 0);
    garbage_note_allocation(start);
    struct place *block = place_add(BLOCK, start, size);
    block->kind = kind_from(allocator);
    block->from_malloc = allocator < PLAIN;
    place_tint(block, tinted);
    if (!one_in(16))
        hollow_out(block, tinted);
    return block;
}

static struct place *add_block(enum allocator allocator, enum scale scale)
{
    struct place *block = block_create(allocator, scale);
    attach(block);
    entrust(block, whole(block));
    return block;
}

struct place *block_obtain(place_test *suits, int argument, enum allocator allocator,
                           enum scale scale)
{
    struct place *block = suits ? place_pick(suits, argument) : NULL;
    return block ? block : add_block(allocator, scale);
}

bool allocate_by(int allocator)
{
    return add_block(allocator, one_in(4) ? LARGE : SMALL);
}

bool allocate_at(int scale)
{
    return add_block(any_allocator(), scale);
}

/* A new block may follow at once, and take the address while work for the old one waits. */
bool free_at(int scale)
{
    struct place *block = block_obtain(is_block_at, scale, any_allocator(), scale);
    close_write(block);
    if (one_in(2))
        lift_guard(block);
    detach(block, true);
    free(block->start);
    if (stepper_ignores_free())
        garbage_add(block);
    block->type = SPARE;
    if (one_in(2))
        add_block(any_allocator(), scale);
    return true;
}

static bool has_pin(const struct place *place, int pinned)
{
    return place->type == BLOCK && place->pinned == pinned;
}

static void set_pin(struct place *block, bool pinned)
{
    if (pinned && !block->pinned)
        CHECK(besom_pin(block->start + below(block->size)) == 0);
    if (!pinned && block->pinned)
        besom_unpin(block->start);
    block->pinned = pinned;
}

bool pin(int unused)
{
    struct place *block = block_obtain(has_pin, false, any_allocator(), SMALL);
    set_pin(block, true);
    detach(block, false);
    return true;
}

bool unpin(int unused)
{
    struct place *block = block_obtain(has_pin, true, any_allocator(), SMALL);
    set_pin(block, true);
    attach(block);
    set_pin(block, false);
    return true;
}

void block_drop(struct place *block)
{
    set_pin(block, false);
    detach(block, false);
}

void block_bury(struct place *block)
{
    close_write(block);
    garbage_add(block);
}
