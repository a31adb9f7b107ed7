/* Each site's record in the profile. The callers take turns. */
#ifndef BESOM_PROFILE_STACKS_H
#define BESOM_PROFILE_STACKS_H

#include "base/profile_format.h"
#include "os/vector.h"

extern struct stacks {
    /* The first of this process's sites. It has no frames, and gets the blocks that have none. */
    uint32_t blank_site;
    struct profile_stack *blank;            /* its record; NULL without a profile */
    VECTOR(struct profile_stack *) records; /* from there on; empty without a profile */
} stacks __attribute__((visibility("hidden")));

/* Starts the profile's file, with the blank site. False if it cannot. */
bool stacks_open(void);

/* Gives a record to each site up to this one. False if there is no room. */
bool stacks_extend(uint32_t site);

/* NULL if the site has no record, as one from before a fork has not. */
static ALWAYS_INLINE struct profile_stack *stack_of_site(uint32_t site)
{
    uint32_t index = site - stacks.blank_site;
    return LIKELY(index < stacks.records.count) ? stacks.records.items[index] : NULL;
}

#endif
