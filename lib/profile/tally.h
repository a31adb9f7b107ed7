/* Counting allocations and frees in the profile. */
#ifndef BESOM_PROFILE_TALLY_H
#define BESOM_PROFILE_TALLY_H

#include "base/profile_format.h"

/* Once, before the rest. */
void tally_init(void);

/* Starts this process's profile, unless that has been tried. */
void tally_open(void);

/* Site 0 means that the block has no stack. Returns the site that it was counted at, or 0. */
uint32_t tally_allocation(uint32_t site, size_t size);

/* For the site that tally_allocation returned, here or before a fork. */
void tally_free(uint32_t site, size_t size, bool is_temporary);

/* Sets one of enum profile_flags. */
void tally_note(unsigned flag);

/* Brings the timeline up to the present. */
void tally_note_time(void);

void tally_reset_after_fork(void);

#endif
