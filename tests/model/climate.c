#include "climate.h"

#include "mutator.h"

#include <string.h>

struct bounds {
    size_t least, most;
};

/* For plain blocks of each scale. Those of the other kinds are bounded as in FEW_LARGE. */
static const struct bounds populations[CLIMATE_COUNT][SCALE_COUNT] = {
    [LITTLE_PLAIN] = { { 60, 120 }, { 3, 8 }, { 0, 1 }, { 0, 0 } },
    [FEW_LARGE] = { { 60, 120 }, { 6, 12 }, { 1, 2 }, { 1, 1 } },
    [MANY_LARGE] = { { 60, 120 }, { 70, 90 }, { 1, 2 }, { 1, 1 } },
};

enum climate climate_named(const char *name)
{
    static const char *const names[] = { "little-plain", "few-large", "many-large" };
    enum climate climate = 0;
    while (climate < CLIMATE_COUNT && strcmp(name, names[climate]) != 0)
        climate++;
    return climate;
}

static bool is_plain_at(const struct place *place, int scale)
{
    return is_block_at(place, scale) && place->kind == BESOM_PLAIN;
}

static bool is_other_at(const struct place *place, int scale)
{
    return is_block_at(place, scale) && place->kind != BESOM_PLAIN;
}

static void thin_out(place_test *suits, enum scale scale, struct bounds bounds)
{
    while (place_count(suits, scale) > bounds.most) {
        block_drop(place_pick(suits, scale));
        shadow_trace(block_bury);
    }
}

static void top_up(place_test *suits, enum scale scale, struct bounds bounds)
{
    while (place_count(suits, scale) < bounds.least) {
        attach(block_create(suits == is_plain_at ? below(TRACKED)
                            : one_in(3)          ? DATA
                                                 : TRACKED,
                            scale));
        shadow_trace(block_bury);
    }
}

/* Otherwise a dangling or stale word could keep some huge piece of garbage for good. */
static void turn_over(void)
{
    FOR_EACH_PLACE(place) {
        FOR_EACH_CELL(cell, place) {
            if (!cell->target && one_in(4))
                erase_cells(place, (struct part){ cell->offset, cell->offset + WORD });
        }
    }
    struct place *block = place_pick(is_block_at, (int)below(SCALE_COUNT));
    if (block)
        block_drop(block);
    shadow_trace(block_bury);
}

void climate_restore(enum climate climate)
{
    turn_over();
    for (enum scale scale = 0; scale < SCALE_COUNT; scale++) {
        thin_out(is_plain_at, scale, populations[climate][scale]);
        thin_out(is_other_at, scale, populations[FEW_LARGE][scale]);
    }
    for (enum scale scale = 0; scale < SCALE_COUNT; scale++) {
        top_up(is_other_at, scale, populations[FEW_LARGE][scale]);
        top_up(is_plain_at, scale, populations[climate][scale]);
    }
}
