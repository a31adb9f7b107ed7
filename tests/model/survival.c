#include "survival.h"

#include "shadow.h"
#include "stepper.h"

#include <string.h>
#include <sys/mman.h>

static const char *name_of(const struct place *place)
{
    static const char *const kinds[] = { "plain block", "tracked block", "data block" };
    return place->type == BLOCK     ? kinds[place->kind]
           : place->type == MAPPING ? "mapping"
                                    : "global";
}

static void describe_pointers_to(const struct place *block)
{
    FOR_EACH_PLACE(holder) {
        FOR_EACH_CELL(cell, holder) {
            if (cell->target == block)
                fprintf(stderr, "the %s %td (%zu bytes%s) holds %#zx at offset %zu\n",
                        name_of(holder), holder - shadow->places, holder->size,
                        holder->type == BLOCK && !stepper_is_marked(holder->start) ? ", unmarked"
                                                                                   : "",
                        cell->word, cell->offset);
        }
    }
}

static void report(const struct place *place, const char *fate)
{
    describe_pointers_to(place);
    fail("the reachable %s %td (%zu bytes at %p) %s", name_of(place), place - shadow->places,
         place->size, (void *)place->start, fate);
}

static bool is_readable(const struct place *place, size_t offset, size_t size)
{
    return !touches(place->guarded, offset, size) || place->protection & PROT_READ;
}

void check_cells(void)
{
    FOR_EACH_PLACE(place) {
        if (place->type == BLOCK &&
            !stepper_is_allocated(place->start, place->start + place->size - 1))
            report(place, "was reclaimed");
        FOR_EACH_CELL(cell, place) {
            if (is_readable(place, cell->offset, WORD) &&
                memcmp(place->start + cell->offset, &cell->word, WORD) != 0)
                report(place, "has lost a word");
        }
    }
}

/* The first cell or unreadable part that ends after the offset, or else the end of the tint. */
static struct part next_exception(const struct place *place, size_t offset)
{
    struct part next = { place->tinted, place->tinted };
    if (place->guarded.end > offset && place->guarded.start < next.start &&
        !(place->protection & PROT_READ))
        next = place->guarded;
    for (const struct cell *cell = place->cells; cell < place->cells + CELLS; cell++)
        if (cell->used && cell->offset + WORD > offset && cell->offset < next.start)
            next = (struct part){ cell->offset, cell->offset + WORD };
    return next;
}

static bool is_all(const char *bytes, size_t size, unsigned char value)
{
    return (unsigned char)bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void check_tint(const struct place *place)
{
    for (size_t offset = 0; offset < place->tinted;) {
        struct part next = next_exception(place, offset);
        if (next.start > offset && !is_all(place->start + offset, next.start - offset, place->tint))
            report(place, "was overwritten");
        offset = next.end;
    }
}

void check_contents(void)
{
    check_cells();
    FOR_EACH_PLACE(place)
        check_tint(place);
}

/* The one to report is the first of a lost chain. */
static void check_marks_from(const struct place *holder)
{
    for (const struct cell *cell = holder->cells; cell < holder->cells + CELLS; cell++)
        if (cell->target && !stepper_is_marked(cell->target->start))
            report(cell->target, "was left unmarked");
}

void check_marks(void)
{
    FOR_EACH_PLACE(place) {
        if (place->type != BLOCK || stepper_is_marked(place->start))
            check_marks_from(place);
        else if (place->pinned)
            report(place, "was left unmarked though pinned");
    }
}
