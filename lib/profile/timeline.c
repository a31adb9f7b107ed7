#include "profile/timeline.h"

#include "os/clock.h"
#include "os/sandbox.h"

enum {
    FIRST_MOMENT_SHIFT = 14,
    ALLOCATIONS_BETWEEN_READINGS = 256,
    /* The band reaches this part of the peak to either side, and at least so many bytes. */
    BAND_SHARE = 512,
    BAND_BYTES_LEAST = 4096,
};

struct timeline timeline;

static int64_t larger(int64_t left, int64_t right)
{
    return left > right ? left : right;
}

static size_t moment_at(const struct profile_header *header, uint64_t time)
{
    return time >> header->moment_shift;
}

static void double_moments(struct profile_header *header)
{
    struct profile_moment *moments = header->moments;
    size_t last = moment_at(header, header->last_time);
    for (size_t index = 0; index <= last; index++) {
        struct profile_moment merged = moments[index];
        if (index % 2)
            merged.most_bytes = larger(merged.most_bytes, moments[index / 2].most_bytes);
        moments[index / 2] = merged;
    }
    header->moment_shift++;
}

/* The size has stayed within the band since the last reading. */
static struct profile_moment *extend_to(struct profile_header *header, uint64_t now)
{
    while (moment_at(header, now) >= PROFILE_MOMENTS)
        double_moments(header);
    for (size_t index = moment_at(header, header->last_time); index < moment_at(header, now);)
        header->moments[++index] = (struct profile_moment){ timeline.bytes, timeline.allocations };
    return &header->moments[moment_at(header, now)];
}

static void remember(const struct profile_header *header)
{
    int64_t reach = larger(header->peak_bytes / BAND_SHARE, BAND_BYTES_LEAST);
    timeline =
        (struct timeline){ .bytes_least = header->bytes - reach,
                           .bytes_most = header->bytes + reach,
                           .allocations_most = header->allocations + ALLOCATIONS_BETWEEN_READINGS,
                           .bytes = header->bytes,
                           .peak_bytes = header->peak_bytes,
                           .allocations = header->allocations };
}

void timeline_start(struct profile_header *header)
{
    header->moment_shift = FIRST_MOMENT_SHIFT;
    remember(header);
}

/* Some filters take the clock away too. A new time namespace may set it back. */
static uint64_t read_clock(const struct profile_header *header)
{
    uint64_t now = sandbox_is_open() ? size_excess(clock_now(), header->started) : 0;
    return size_max(now, header->last_time);
}

void timeline_advance(struct profile_header *header)
{
    uint64_t now = read_clock(header);
    struct profile_moment *moment = extend_to(header, now);
    *moment =
        (struct profile_moment){ larger(moment->most_bytes, header->bytes), header->allocations };
    if (header->peak_bytes != timeline.peak_bytes) {
        header->peak_time = header->bytes == header->peak_bytes ? now : header->last_time;
        header->moments[moment_at(header, header->peak_time)].most_bytes = header->peak_bytes;
    }
    header->last_time = now;
    remember(header);
}
