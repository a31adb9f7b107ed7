/* Allocation sites: each distinct stack, kept once and for good. They are numbered from 1. */
#ifndef BESOM_LEAKS_SITES_H
#define BESOM_LEAKS_SITES_H

#include "base/snapshot_format.h"
#include "os/lock.h"

/* In place of a site, for a block that Besom or libunwind allocated. */
#define SITE_OWN UINT32_MAX

struct site {
    uint64_t hash;
    uint32_t next; /* the one before it in its bucket */
    uint16_t allocator;
    uint16_t depth;
    _Atomic unsigned sightings;              /* these two are for recent_sites.c */
    const struct unwind_rule *_Atomic rules; /* one for each frame; set once */
    uint64_t frames[];                       /* see site_frame */
};

enum { SITE_MODULE_SHIFT = 48 };

static inline struct snapshot_frame site_frame(const struct site *site, size_t index)
{
    uint64_t frame = site->frames[index];
    return (struct snapshot_frame){ frame & (((uint64_t)1 << SITE_MODULE_SHIFT) - 1),
                                    (uint32_t)(frame >> SITE_MODULE_SHIFT), 0 };
}

/* The number of that site, which is added if it is new. 0 if there is no memory. */
uint32_t sites_find(enum snapshot_allocator allocator, void *const *addresses, size_t depth);

uint32_t sites_count(void);
const struct site *site_at(uint32_t number);

/* For any number: NULL unless it is that of a site that can still get blocks. */
struct site *site_if_open(uint32_t number);

/* Whether it dates from before the fork that made this process. */
bool site_is_inherited(uint32_t number);

/* Lists the module that holds the address. */
void sites_note_module(uintptr_t address);

/* The loader may just have unloaded something. */
void sites_note_unloading(void);

void sites_reset_after_fork(void);

#endif
