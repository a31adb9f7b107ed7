/* Large shared mappings, such as a database's buffers. Reading one in a pause would take long, and
 * leave all of it resident.
 *
 * So a survey reads it beforehand, while the program runs, through a second view that it drops as
 * it goes, and notes the pages that point into the heap. The pause reads only those, and the pages
 * that are in this process's page tables: any that it has written since is among them. The survey
 * is void if the process may have written in another way, or lost pages from its tables.
 *
 * Unless a call says otherwise, its caller holds LOCK_COLLECTOR. */
#ifndef BESOM_ROOTS_SURVEY_H
#define BESOM_ROOTS_SURVEY_H

#include "roots/memory.h"

/* In a pause, with no survey under way: has the pause use the last one. If that will not do and
 * `may_start`, it starts another instead, and returns true. */
bool survey_enter_pause(bool may_start);
void survey_leave_pause(void);

/* Reads one piece. False if none is left. The second is for one helper thread, without the lock. */
bool survey_step(void);
bool survey_step_as_helper(void);

/* From 0 to 100, which it is if no survey is under way. */
unsigned survey_percent_done(void);
void survey_finish(void);

/* Other processes move data, so each collection has its own. */
void survey_forget(void);

/* The size of the mappings that the pause has a survey of. */
size_t survey_bytes(void);

/* In the pause: visits, as ROOT_COPY, what may hold pointers. False if it has no survey of that. */
bool survey_visit(const struct mapping *mapping, root_visitor *visit, void *context);

/* Any thread or signal handler may call these two. The program has made a shared mapping. */
void survey_note_view(struct range pages);

/* It is about to unmap or discard those pages, or has. */
void survey_note_loss(struct range pages, bool is_about_to);

#endif
