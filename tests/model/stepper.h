/* Drives the collector one step at a time. Nothing else here knows the library's insides. */
#ifndef MODEL_STEPPER_H
#define MODEL_STEPPER_H

#include <stdbool.h>

enum collection { YOUNG, FULL, CONCURRENT, FORKED, COLLECTION_COUNT };

enum stage {
    IDLE,
    CLEANING_QUEUED, /* just after a concurrent collection's first pause */
    CLEANING,
    MARKING,
    BETWEEN_ROUNDS,
    HARVEST_QUEUED,
    HARVESTING,
    OUT_OF_TIME, /* just after a pause that meant to be the last */
    TWIN_MARKING,
    VERDICT_HEARD,
    VERDICT_PARTLY_APPLIED,
    SWEEPING,
    STAGE_COUNT,
};

/* From here on the collector moves only when it is told to, except that allocation sweeps. */
void stepper_take_over(void);

enum stage stepper_stage(void);

/* From IDLE: the first pause. The result is the sort that it has turned out to be. */
bool stepper_can_start(enum collection collection);
enum collection stepper_start(enum collection collection);

/* Takes that many steps, or fewer if the stage changes. A step is one harvest, 16 KiB of marking,
 * the end of a round, all of a twin's work, a piece of its verdict or one span of the sweep.
 * A hurried pause runs out of time if it can. */
void stepper_advance(unsigned steps, bool hurried);

/* Drops a concurrent collection's marking. */
void stepper_abandon(void);

/* Unlike besom_base and besom_is_old, these do no sweeping. */
bool stepper_is_allocated(const void *start, const void *last);
bool stepper_is_marked(const void *start);
bool stepper_is_vacant(const void *address);

bool stepper_can_track_pages(void);
bool stepper_ignores_free(void);

#endif
