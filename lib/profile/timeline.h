/* The heap's size over time, in a fixed number of moments that double in length as the run goes on.
 *
 * Reading the clock costs as much as a call of malloc. So it is read only once the size has left a
 * band too narrow to show in a chart, or after some hundreds of allocations. The callers take
 * turns. */
#ifndef BESOM_PROFILE_TIMELINE_H
#define BESOM_PROFILE_TIMELINE_H

#include "base/profile_format.h"

extern struct timeline {
    int64_t bytes_least, bytes_most, allocations_most; /* the band */
    int64_t bytes, peak_bytes, allocations; /* the header's, when the clock was last read */
} timeline __attribute__((visibility("hidden")));

void timeline_start(struct profile_header *header);

/* Brings the moments up to the present. */
void timeline_advance(struct profile_header *header);

/* After each change to the header's counts, the one that suits it. */
static ALWAYS_INLINE void timeline_follow_rise(struct profile_header *header)
{
    if (UNLIKELY(header->bytes > timeline.bytes_most ||
                 header->allocations > timeline.allocations_most))
        timeline_advance(header);
}

static ALWAYS_INLINE void timeline_follow_fall(struct profile_header *header)
{
    if (UNLIKELY(header->bytes < timeline.bytes_least))
        timeline_advance(header);
}

#endif
