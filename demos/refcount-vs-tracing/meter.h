/* Times a workload from the outside, in the same way for every strategy. The workload ticks as it
 * makes progress, and a stall is a long wait between ticks, whatever its cause. */
#ifndef DEMO_METER_H
#define DEMO_METER_H

#include <stddef.h>
#include <stdint.h>

enum { MOST_SAMPLES = 512 };

struct reading {
    int64_t elapsed_ns, longest_stall_ns, peak_bytes;
    size_t sample_count;
    struct sample {
        int64_t time_ns, resident_bytes;
    } samples[MOST_SAMPLES];
};

/* Allocates all that the meter needs. */
void meter_prepare(void);

void meter_start(void);

/* Looks at the clock, and now and then at the memory. */
void meter_check(void);

const struct reading *meter_stop(void);

/* For each object made or visited. Looking at the clock every time would take longer than that. */
static inline void meter_tick(void)
{
    extern unsigned meter_ticks;
    if (++meter_ticks % 256 == 0)
        meter_check();
}

#endif
