#include "meter.h"

#include <besom.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MEMORY_FILE "/proc/self/statm"

unsigned meter_ticks;

static struct reading *reading;
static struct timespec start;
static int64_t last_check_ns, next_sample_ns, sample_interval_ns = 500000;
static int memory_file;

static int64_t elapsed_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec - start.tv_sec) * 1000000000 + (now.tv_nsec - start.tv_nsec);
}

static int64_t resident_bytes(void)
{
    char line[128] = "";
    if (pread(memory_file, line, sizeof line - 1, 0) < 0)
        err(EXIT_FAILURE, "cannot read " MEMORY_FILE);
    return strtol(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

/* Makes room in a long run, by keeping every other sample and taking them half as often. */
static void thin_samples(void)
{
    reading->sample_count /= 2;
    for (size_t index = 0; index < reading->sample_count; index++)
        reading->samples[index] = reading->samples[2 * index];
    sample_interval_ns *= 2;
}

static void take_sample(int64_t now_ns)
{
    if (reading->sample_count == MOST_SAMPLES)
        thin_samples();
    struct sample sample = { now_ns, resident_bytes() };
    reading->samples[reading->sample_count++] = sample;
    reading->peak_bytes = MAX(reading->peak_bytes, sample.resident_bytes);
    next_sample_ns = now_ns + sample_interval_ns;
}

void meter_prepare(void)
{
    /* A data block is never scanned, so no sample can pass for a pointer and keep garbage. */
    reading = besom_alloc_data(sizeof *reading);
    memory_file = open(MEMORY_FILE, O_RDONLY | O_CLOEXEC);
    if (!reading || memory_file < 0)
        err(EXIT_FAILURE, "cannot watch " MEMORY_FILE);
    memset(reading, 0, sizeof *reading);
}

void meter_start(void)
{
    clock_gettime(CLOCK_MONOTONIC, &start);
    take_sample(0);
}

void meter_check(void)
{
    int64_t now_ns = elapsed_ns();
    reading->longest_stall_ns = MAX(reading->longest_stall_ns, now_ns - last_check_ns);
    if (now_ns >= next_sample_ns) {
        take_sample(now_ns);
        now_ns = elapsed_ns(); /* the meter's own work is no stall */
    }
    last_check_ns = now_ns;
}

const struct reading *meter_stop(void)
{
    reading->elapsed_ns = elapsed_ns();
    take_sample(reading->elapsed_ns);
    /* The kernel also knows of a peak that fell between two samples. */
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    reading->peak_bytes = MAX(reading->peak_bytes, usage.ru_maxrss * 1024);
    return reading;
}
