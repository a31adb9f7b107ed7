#include "shadow.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

enum { GLOBALS = 16, GLOBAL_BYTES = 256 };

struct shadow *shadow;
static _Alignas(WORD) char globals[GLOBALS][GLOBAL_BYTES];

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(1);
}

void *unseen_memory(size_t size)
{
    void *memory = besom_alloc_data(size);
    CHECK(memory);
    return memset(memory, 0, size);
}

void shadow_create(void)
{
    shadow = unseen_memory(sizeof *shadow);
    shadow->random = generator_seeded();
    for (size_t i = 0; i < GLOBALS; i++)
        place_tint(place_add(GLOBAL, globals[i], GLOBAL_BYTES), GLOBAL_BYTES);
}

static void trace_from(struct place *place)
{
    if (!place || place->reachable)
        return;
    place->reachable = true;
    FOR_EACH_CELL(cell, place)
        trace_from(cell->target);
}

void shadow_trace(void (*bury)(struct place *block))
{
    FOR_EACH_PLACE(place)
        place->reachable = false;
    FOR_EACH_PLACE(place)
        trace_from(place->type != BLOCK || place->pinned ? place : NULL);
    FOR_EACH_PLACE(place) {
        if (!place->reachable) {
            bury(place);
            place->type = SPARE;
        }
    }
}

/* No word of a tint is an address, since its top bit is set. */
struct place *place_add(enum place_type type, void *start, size_t size)
{
    struct place *place = shadow->places;
    while (place < shadow->places + shadow->count && place->type != SPARE)
        place++;
    CHECK(place < shadow->places + PLACES);
    shadow->count += place == shadow->places + shadow->count;
    *place = (struct place){ .type = type, .start = start, .size = size };
    place->tint = between(0x80, 0xff);
    return place;
}

void place_tint(struct place *place, size_t end)
{
    memset(place->start + place->tinted, place->tint, end - place->tinted);
    place->tinted = end;
}

size_t place_count(place_test *suits, int argument)
{
    size_t count = 0;
    FOR_EACH_PLACE(place)
        count += suits(place, argument);
    return count;
}

struct place *place_pick(place_test *suits, int argument)
{
    size_t skipped = below(place_count(suits, argument));
    FOR_EACH_PLACE(place) {
        if (suits(place, argument) && skipped-- == 0)
            return place;
    }
    return NULL;
}
