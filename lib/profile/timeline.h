/* The heap's size over time, in a fixed number of moments that double in length as the run goes on.
 *
 * Reading the clock costs as much as a call of malloc. So it is read only once the size has left a
 * band too narrow to show in a chart, or after some hundreds of calls. The callers take turns. */
#ifndef BESOM_PROFILE_TIMELINE_H
#define BESOM_PROFILE_TIMELINE_H

#include "base/profile_format.h"

extern struct timeline {
    int64_t band_start; /* bytes, as is the next */
    uint64_t band_width;
    int calls_left;
    int64_t bytes, peak_bytes, allocations; /* the header's, when the clock was last read */
} timeline __attribute__((visibility("hidden")));

void timeline_start(struct profile_header *header);

/* Brings the moments up to the present. */
void timeline_advance(struct profile_header *header);

/* After each change to the header's counts. */
static ALWAYS_INLINE void timeline_follow(struct profile_header *header)
{
    if (UNLIKELY((uint64_t)(header->bytes - timeline.band_start) > timeline.band_width ||
                 --timeline.calls_left < 0))
        timeline_advance(header);
}

#endif
