/* What programs built with an earlier besom.h have compiled into them. The numbers here are spelled
 * out and may never change: a new layout needs new symbols. */
#include "harness.h"

#include <malloc.h>

/* A declaration that differs from the header's does not compile. */
void *(besom_alloc)(size_t), *(besom_alloc_tracked)(size_t), *(besom_alloc_data)(size_t);
void *besom_alloc_aligned(enum besom_kind, size_t, size_t);
void besom_copy(void *, const void *, size_t);
void besom_write_begin(void *, size_t), besom_write_end(void *, size_t);
int besom_collect(void), besom_collect_young(void);
void besom_disable(void), besom_enable(void);
void *besom_base(const void *);
bool besom_is_old(const void *);
int besom_pin(const void *);
void besom_unpin(const void *);
besom_weak *besom_weak_new(void *);
void *besom_weak_get(besom_weak *);
int besom_set_finalizer(void *, void (*)(void *, void *), void *);
size_t besom_run_finalizers(void);
size_t besom_get_stats(struct besom_stats *, size_t);
const char *besom_version(void);
void besom_dirty_v1(const volatile void *);

#define WORD_AT(type, field, index) \
    _Static_assert(                 \
        offsetof(struct type, field) == 8 * (index) && sizeof((struct type){}.field) == 8, #field)

WORD_AT(besom_stats, collections_full, 0);
WORD_AT(besom_stats, collections_young, 1);
WORD_AT(besom_stats, collections_concurrent, 2);
WORD_AT(besom_stats, collections_skipped, 3);
WORD_AT(besom_stats, reclaimed_bytes, 4);
WORD_AT(besom_stats, live_bytes, 5);
WORD_AT(besom_stats, heap_bytes, 6);
WORD_AT(besom_stats, pause_count, 7);
WORD_AT(besom_stats, pause_total_us, 8);
WORD_AT(besom_stats, pause_p99_us, 9);
WORD_AT(besom_stats, pause_max_us, 10);
WORD_AT(besom_stats, young_pause_median_us, 11);

enum { KIND_WORDS = 128, RUN_WORDS = 2, FRESH_START = 384, FRESH_SIZE = 385, CARD_SHIFT = 9 };

WORD_AT(besom_thread_v1, runs[0][0].cursor, 0);
WORD_AT(besom_thread_v1, runs[2][16].limit, 2 * KIND_WORDS + 16 * RUN_WORDS + 1);
WORD_AT(besom_thread_v1, fresh_start, FRESH_START);
WORD_AT(besom_thread_v1, fresh_size, FRESH_SIZE);
WORD_AT(besom_cards_v1, mask, 0);
WORD_AT(besom_cards_v1, table, 1);
_Static_assert(sizeof besom_cards_v1 == 16, "programs hold a copy of it");
_Static_assert(BESOM_PLAIN == 0 && BESOM_TRACKED == 1 && BESOM_DATA == 2, "kinds");

static volatile uintptr_t *thread_words(void)
{
    return (volatile uintptr_t *)besom_thread_v1;
}

static volatile unsigned char *card_of(const void *address)
{
    const volatile uintptr_t *cards = (const volatile uintptr_t *)&besom_cards_v1;
    return (unsigned char *)cards[1] + ((uintptr_t)address >> CARD_SHIFT & cards[0]);
}

static void check_run(enum besom_kind kind, size_t granules)
{
    volatile uintptr_t *run = &thread_words()[kind * KIND_WORDS + granules * RUN_WORDS];
    size_t bytes = 16 * granules;
    for (int tries = 0; run[0] + 2 * bytes >= run[1]; tries++) {
        CHECK(tries < 10000);
        allocate(kind, bytes);
    }
    char *block = (char *)run[0];
    run[0] += bytes;
    CHECK(besom_base(block) == block && besom_base(block + bytes - 1) == block);
    CHECK(malloc_usable_size(block) == bytes);
    for (size_t i = 0; i < bytes && kind != BESOM_DATA; i++)
        CHECK(block[i] == 0);
    CHECK(allocate(kind, bytes) == block + bytes);
    CHECK(allocate(kind, bytes - 15) == block + 2 * bytes);
}

static void runs_hold_blocks_of_each_kind_and_size(void)
{
    besom_disable();
    allocate(BESOM_PLAIN, 1); /* until then the thread has empty runs that others share */
    /* Twice, because a header that picks the wrong run gets away with it while that run is empty.
     */
    for (int pass = 0; pass < 2; pass++)
        for (enum besom_kind kind = BESOM_PLAIN; kind <= BESOM_DATA; kind++)
            for (size_t granules = 1; granules <= 16; granules++)
                check_run(kind, granules);
}

static void **volatile table;

NOINLINE static hidden store_young(size_t word, bool with_barrier)
{
    hidden young = hidden_new(BESOM_TRACKED, 64);
    table[word] = (char *)reveal(young) + 1;
    bool is_fresh =
        (uintptr_t)&table[word] - thread_words()[FRESH_START] < thread_words()[FRESH_SIZE];
    if (with_barrier && !is_fresh)
        *card_of(&table[word]) = 1;
    return young;
}

static void card_is_honoured_and_is_the_one_that_the_header_dirties(void)
{
    table = allocate(BESOM_TRACKED, 64 << 10);
    collect_full();
    hidden seen = store_young(1000, true), missed = store_young(5000, false);
    collect_young();
    CHECK(is_allocated(seen) && !is_allocated(missed));
    table[5000] = NULL;

    CHECK(*card_of(&table[3000]) != 1);
    BESOM_WRITE(table[3000], reveal(seen));
    CHECK(*card_of(&table[3000]) == 1);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(runs_hold_blocks_of_each_kind_and_size),
        SCENARIO(card_is_honoured_and_is_the_one_that_the_header_dirties),
    };
    return run_scenario(argv[1], scenarios, COUNT(scenarios));
}
