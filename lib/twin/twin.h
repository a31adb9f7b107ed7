/* Marking in a twin: a forked copy of the process, whose memory stands still while the program
 * runs on. It needs no privilege and no page tracking. collect/collection.c says why it is right.
 *
 *   twin.c          the program's side: starting the twin, hearing from it, and ending it
 *   obstacles.c     when a fork could do harm
 *   life.c          the twin's side
 *   inheritance.c   the memory that a fork does not copy
 *   huge_pages.c    keeping forks quick
 *   verdict.c       the memory that the two share, and the list of dead blocks in it
 *
 * Unless a call says otherwise, its caller holds LOCK_COLLECTOR. */
#ifndef BESOM_TWIN_TWIN_H
#define BESOM_TWIN_TWIN_H

#include "mark/marker.h"

/* In a pause: NULL, or why this collection cannot have a twin. */
const char *twin_obstacle(void);

/* In the same pause, during a recall, once all roots but the large ones are marked. NULL, or why
 * there is no twin. */
const char *twin_start(struct marker *marker);

/* Any thread may ask whether twin_look is worth calling. */
bool twin_is_worth_a_look(void);

enum twin_news { TWIN_IS_MARKING, TWIN_HAS_JUDGED, TWIN_HAS_FAILED };

/* Brings the totals in `marking` up to date. After a failure, twin_obstacle says what it was. */
enum twin_news twin_look(void);

/* Has the twin use every processor from now on, and sleeps until the deadline or the news. */
void twin_await(uint64_t deadline);

/* Once it has judged: marks every block that it did not find dead, until the deadline. True once
 * only the newest are left. */
bool twin_apply_verdict(uint64_t deadline);

/* In the last pause: marks those. False, as a failure, if the program has got hold of a dead block
 * through a weak reference. */
bool twin_conclude(void);

/* After that pause: prepares for the next fork. */
void twin_tidy_up(void);

/* Ends the twin if there is one, and forgets its verdict. */
void twin_drop(void);

/* Between these two there is no twin. They nest, and any thread or signal handler may call them. */
void twin_suspend(void);
void twin_resume(void);

/* The same for good, because the program would see it. */
void twin_forbid(const char *reason);

#endif
