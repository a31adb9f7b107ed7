/* No single block can be demanded of a conservative collector. A dangling pointer keeps one, so
 * does a pointer to the start of its neighbour, and in a young collection so does old garbage. So
 * the check is on each sort's share. */
#include "garbage.h"

#include "mutator.h"

enum { LOST_MOST = 4096, KINDS = BESOM_DATA + 1 };

struct lost {
    const char *start; /* NULL once it is known to be reclaimed */
    enum besom_kind kind;
    bool is_large;
    bool is_due; /* the collection in progress should reclaim it */
};

struct tally {
    size_t due, reclaimed;
};

static struct lost *lost;
static size_t lost_count;
static struct tally tallies[COLLECTION_COUNT][KINDS][2];

void garbage_init(void)
{
    lost = unseen_memory(LOST_MOST * sizeof *lost);
}

void garbage_add(const struct place *block)
{
    CHECK(lost_count < LOST_MOST);
    lost[lost_count++] =
        (struct lost){ block->start, block->kind, scale_of(block->size) != SMALL, false };
}

void garbage_note_allocation(const void *start)
{
    for (size_t i = 0; i < lost_count; i++)
        if (lost[i].start == start)
            lost[i].start = NULL;
}

void garbage_expect(enum collection collection)
{
    for (size_t i = 0; i < lost_count; i++)
        lost[i].is_due = lost[i].start && (collection != YOUNG || !besom_is_old(lost[i].start));
}

void garbage_account(enum collection collection)
{
    size_t kept = 0;
    for (const struct lost *block = lost; block < lost + lost_count; block++) {
        bool is_reclaimed = !block->start || besom_base(block->start) != block->start;
        struct tally *tally = &tallies[collection][block->kind][block->is_large];
        tally->due += block->is_due;
        tally->reclaimed += block->is_due && is_reclaimed;
        if (!is_reclaimed && (!block->is_due || collection == YOUNG))
            lost[kept++] = *block;
    }
    lost_count = kept;
}

void garbage_check(enum collection collection)
{
    static const char *const collections[] = { "young", "full", "concurrent", "forked" };
    static const char *const kinds[] = { "plain", "tracked", "data" };
    for (int kind = 0; kind < KINDS; kind++) {
        for (int is_large = 0; is_large < 2; is_large++) {
            struct tally tally = tallies[collection][kind][is_large];
            fprintf(stderr, "%s collections reclaimed %zu of %zu %s %s blocks\n",
                    collections[collection], tally.reclaimed, tally.due,
                    is_large ? "large" : "small", kinds[kind]);
            if (tally.reclaimed <= tally.due / 2)
                fail("too much garbage was kept");
        }
    }
}
