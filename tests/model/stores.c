/* Storing and overwriting pointers. */
#include "mutator.h"

#include <string.h>

enum { CARD = 512, COPIED_BYTES_MOST = 2048, TAG_SHIFT = 47 };

static bool is_tracked(const struct place *place, int unused)
{
    return place->type == BLOCK && place->kind == BESOM_TRACKED;
}

static bool can_hold(const struct place *place, int form)
{
    return place->type != BLOCK || place->kind == BESOM_PLAIN ||
           (place->kind == BESOM_TRACKED && form != UNALIGNED);
}

static void write_word(struct place *holder, size_t offset, uintptr_t word)
{
    if (touches(holder->guarded, offset, WORD))
        lift_guard(holder);
    if (is_tracked(holder, 0) && !holder->being_written)
        BESOM_WRITE(*(uintptr_t *)(holder->start + offset), word);
    else
        memcpy(holder->start + offset, &word, WORD);
}

static void erase(struct place *holder, struct cell *cell)
{
    write_word(holder, cell->offset, holder->tint * (UINTPTR_MAX / 0xff));
    *cell = (struct cell){ 0 };
}

void erase_cells(struct place *place, struct part part)
{
    FOR_EACH_CELL(cell, place) {
        if (touches(part, cell->offset, WORD))
            erase(place, cell);
    }
}

static struct cell *claim_cell(struct place *holder, size_t offset)
{
    erase_cells(holder, (struct part){ offset, offset + WORD });
    struct cell *cell = holder->cells;
    while (cell < holder->cells + CELLS && cell->used)
        cell++;
    if (cell == holder->cells + CELLS)
        erase(holder, cell = &holder->cells[below(CELLS)]);
    *cell = (struct cell){ .used = true, .offset = offset };
    return cell;
}

/* Often at an end of the part, or at the edge of a page or card, where scans begin and end. */
static size_t choose_offset(const struct place *holder, struct part part, enum form form)
{
    size_t last = part.end - WORD;
    size_t offset = one_in(4) ? (one_in(2) ? part.start : last) : between(part.start, last);
    size_t past_edge = (uintptr_t)(holder->start + offset) % (one_in(2) ? PAGE : CARD);
    if (one_in(3) && offset >= part.start + past_edge + WORD)
        offset -= past_edge + WORD * below(2);
    offset -= offset % WORD;
    return form == UNALIGNED ? least_of(offset + between(1, WORD - 1), last) : offset;
}

static uintptr_t word_of(const struct cell *cell)
{
    return (uintptr_t)(cell->target->start + cell->displacement) | cell->tag;
}

static void aim(struct cell *cell, struct place *target, enum form form)
{
    static const uintptr_t boxes[] = { 0x7ff8, 0x7ffc, 0xfff8, 0xfffa, 0xffff };
    cell->target = target;
    if (form == INTERIOR || form == NAN_BOXED)
        cell->displacement = one_in(4) ? target->size - 1 : below(target->size);
    if (form == PAST_END)
        cell->displacement = target->size;
    if (form == NAN_BOXED)
        cell->tag = boxes[below(COUNT(boxes))] << 48;
    if (form == TAGGED)
        cell->tag = random_word(&shadow->random) << TAG_SHIFT;
    cell->word = word_of(cell);
}

static void point(struct place *holder, struct part part, struct place *target, enum form form)
{
    struct cell *cell = claim_cell(holder, choose_offset(holder, part, form));
    aim(cell, target, form);
    write_word(holder, cell->offset, cell->word);
}

void detach(struct place *block, bool may_dangle)
{
    FOR_EACH_PLACE(holder) {
        FOR_EACH_CELL(cell, holder) {
            if (cell->target == block && may_dangle && one_in(4))
                cell->target = NULL;
            else if (cell->target == block)
                erase(holder, cell);
        }
    }
}

static void mend(struct place *holder, struct cell *cell, size_t old_size)
{
    if (cell->displacement == old_size)
        cell->displacement = cell->target->size;
    else if (cell->displacement >= cell->target->size)
        cell->displacement = cell->target->size - 1;
    if (cell->word != word_of(cell))
        write_word(holder, cell->offset, cell->word = word_of(cell));
}

void repoint(struct place *block, size_t old_size)
{
    FOR_EACH_PLACE(holder) {
        FOR_EACH_CELL(cell, holder) {
            if (cell->target == block)
                mend(holder, cell, old_size);
        }
    }
}

static bool can_be_target(const struct place *place, int form)
{
    return place->type == BLOCK && (form != PAST_END || place->from_malloc);
}

/* A new block, or one that is taken from wherever it was, or now and then shared. */
static struct place *choose_target(const struct place *holder, enum form form)
{
    struct place *target = one_in(2) ? place_pick(can_be_target, form) : NULL;
    if (!target || target == holder)
        return block_create(form == PAST_END ? below(PLAIN) : any_allocator(), SMALL);
    if (!one_in(4))
        detach(target, false);
    return target;
}

void entrust(struct place *holder, struct part part)
{
    part.start += -part.start % WORD;
    if (!can_hold(holder, ALIGNED) || part.start + WORD > part.end)
        return;
    enum form form = can_hold(holder, UNALIGNED) && one_in(4) ? UNALIGNED : ALIGNED;
    point(holder, part, choose_target(holder, form), form);
}

static bool is_of_type(const struct place *place, int type)
{
    return (int)place->type == type;
}

/* A first pause marks what the globals point to, and leaves the rest for later. */
static struct place *choose_holder(enum form form)
{
    struct place *holder = one_in(4) ? place_pick(is_of_type, one_in(3) ? MAPPING : GLOBAL) : NULL;
    return holder ? holder : place_pick(can_hold, form);
}

void attach(struct place *block)
{
    bool is_big = scale_of(block->size) != SMALL;
    struct place *holder =
        is_big && one_in(2) ? place_pick(is_of_type, GLOBAL) : choose_holder(ALIGNED);
    point(holder, whole(holder), block, ALIGNED);
}

bool store(int form)
{
    struct place *holder = choose_holder(form);
    point(holder, whole(holder), choose_target(holder, form), form);
    return form != UNALIGNED || holder->size > WORD;
}

static struct place *obtain_tracked(void)
{
    return block_obtain(is_tracked, 0, TRACKED, SMALL);
}

bool store_with_barrier(int unused)
{
    struct place *holder = obtain_tracked();
    close_write(holder);
    entrust(holder, whole(holder));
    return true;
}

/* The copy holds what was there before, apart from one pointer. */
bool store_by_copy(int unused)
{
    char copy[COPIED_BYTES_MOST];
    struct place *holder = obtain_tracked();
    struct place *target = choose_target(holder, ALIGNED);
    lift_guard(holder);
    struct cell *cell = claim_cell(holder, choose_offset(holder, whole(holder), ALIGNED));
    aim(cell, target, ALIGNED);
    size_t size = between(WORD, least_of(holder->size, one_in(2) ? CARD : sizeof copy));
    size_t start = cell->offset - below(least_of(cell->offset, size - WORD) + 1);
    start = least_of(start, holder->size - size);
    memcpy(copy, holder->start + start, size);
    memcpy(copy + (cell->offset - start), &cell->word, WORD);
    besom_copy(holder->start + start, copy, size);
    explicit_bzero(copy, size);
    return true;
}

static void write_without_barrier(struct place *holder)
{
    if (!holder->being_written)
        besom_write_begin(holder->start, holder->size);
    holder->being_written = true;
    entrust(holder, whole(holder));
}

void close_write(struct place *block)
{
    if (block->being_written)
        besom_write_end(block->start, block->size);
    block->being_written = false;
}

bool begin_write(int unused)
{
    struct place *holder = obtain_tracked();
    close_write(holder);
    write_without_barrier(holder);
    return true;
}

static bool is_being_written(const struct place *place, int unused)
{
    return place->being_written;
}

bool end_write(int unused)
{
    struct place *holder = block_obtain(is_being_written, 0, TRACKED, SMALL);
    write_without_barrier(holder);
    close_write(holder);
    return true;
}

bool drop_pointer(int unused)
{
    struct place *block = place_pick(is_of_type, BLOCK);
    if (block)
        detach(block, false);
    return block;
}
