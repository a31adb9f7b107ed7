/* When to collect, and how. The collector's lock guards it, except
 * where a call says that any thread may ask. */
#ifndef BESOM_COLLECT_PACER_H
#define BESOM_COLLECT_PACER_H

#include "collect/pause.h"

enum pacer_advice { ADVISE_NOTHING, ADVISE_YOUNG, ADVISE_FULL, ADVISE_CONCURRENT };

/* What a finished collection found and cost. Sizes are bytes and times nanoseconds. */
struct collection_report {
    bool young, concurrent, forked;
    size_t in_use_at_start, in_use_at_end; /* of marking */
    size_t marked, held, untouched, roots, dirty, reclaimed;
    size_t scanned; /* roots and second scans included */
    size_t steps;
    struct crowd crowd;
    uint64_t time;       /* in pauses, assists and sweeping */
    uint64_t pause_time; /* in the last pause */
    uint64_t fixed_time; /* the part of a young pause that does not grow with the nursery */
};

void pacer_init(void);

/* It opens files, so it is best done in a pause. Any thread may call it. */
void pacer_read_limit(void);

/* Any thread may ask: the limit, or SIZE_MAX; and what the last full collection left. */
size_t pacer_limit(void);
size_t pacer_live_bytes(void);

/* `limit` or `growth` has changed. */
void pacer_note_new_options(void);

/* How far the heap may grow between full collections. */
struct pace {
    unsigned growth;       /* percent of what the option allows; not 0 */
    size_t least_headroom; /* before either percentage */
    size_t heap;           /* bytes that may be in use before a full collection */
    /* This many bytes of roots are read in every pause. They, and atomic blocks, earn less headroom
     * than other bytes, by these percentages. */
    size_t cheap_roots_most;
    unsigned roots_discount, atomic_discount;
    bool may_free_all; /* so a collection that finds nothing puts off the next */
};

void pacer_set_pace(struct pace pace);

/* Any thread may ask: nothing is due while the bytes in use are below this. */
size_t pacer_threshold(void);

enum pacer_advice pacer_advise(size_t in_use);

/* Whether a full collection would be long enough to be worth marking concurrently, or in
 * parallel. */
bool pacer_expects_long_mark(size_t in_use);
bool pacer_expects_parallel_gain(size_t in_use);

/* Whether a marking of that many steps is too long for a pause; and one has been given up so. */
bool pacer_is_serial(size_t steps);
void pacer_note_serial_marking(void);

/* A step that is due has to wait for a survey. The program earns growth as that goes. */
void pacer_note_survey_start(size_t in_use);
bool pacer_survey_is_behind(size_t in_use, unsigned percent_done);

void pacer_note_collection(const struct collection_report *report);
void pacer_note_young_failure(uint64_t time);
bool pacer_uses_young(void);

/* Waits for more growth before the next try. */
void pacer_note_skip(size_t in_use);

/* During concurrent marking; any thread may ask. */
void pacer_note_concurrent_start(size_t in_use);
bool pacer_is_behind(size_t in_use, size_t marked);
bool pacer_is_late(size_t in_use);

/* Each step tells of its request, from which the pacer learns the heap's stride. */
void pacer_note_step(size_t in_use, size_t request);

/* So late, or growing by such strides, that memory matters more than the length of a stall. */
bool pacer_is_overdue(size_t in_use);

/* Any thread may call these. A program that relies on collection will fill the heap up to the
 * goal, which is the growth to expect. */
void pacer_note_use(size_t in_use);
size_t pacer_expected_growth(size_t in_use);
bool pacer_is_near_limit(size_t bytes);

#endif
