/* What one or more processes allocated, by allocation stack. */
#ifndef BESOM_COMMAND_PROFILE_REPORT_H
#define BESOM_COMMAND_PROFILE_REPORT_H

#include "snapshot/snapshot.h"

enum figure {
    PEAK_BYTES,
    PEAK_BLOCKS,
    ALLOCATIONS,
    ALLOCATED_BYTES,
    TEMPORARIES,
    LIVE_BYTES, /* at the end */
    LIVE_BLOCKS,
    FIGURE_COUNT
};

struct figures {
    uint64_t of[FIGURE_COUNT];
};

void figures_add(struct figures *sum, const struct figures *more);
bool figures_are_zero(const struct figures *figures);

struct profile_site {
    const struct call_stack *stack;
    const char *kind; /* in a snapshot, as in a leak report; otherwise "" */
    uint64_t example; /* in a snapshot, the address of one block; otherwise 0 */
    struct figures figures;
    struct {
        uint32_t *items;
        size_t count;
    } ids; /* of its processes */
};

struct profile_sites {
    struct profile_site **items;
    size_t count;
};

/* Times are nanoseconds since the program started. */
struct profile_point {
    uint64_t time, bytes, allocations;
};

struct profile_process {
    char *program;
    uint32_t id;
    uint32_t flags; /* enum profile_flags */
    uint32_t lost_children;
    bool lacks_stacks; /* a snapshot that was taken without recording */
    uint64_t sample;
    uint64_t started; /* on CLOCK_MONOTONIC */
    uint64_t date;    /* the same moment on CLOCK_REALTIME */
    uint64_t duration, peak_time;
    struct figures figures;
    struct {
        struct profile_point *items; /* the last is its end; a snapshot has none */
        size_t count;
    } timeline;
};

/* Starts with `names`, and zeroes.
 *
 * Processes peak at different times, so the figures for the peak are those of the largest alone.
 * The others are sums. A snapshot has only its live blocks, which stand in for all figures. */
struct profile_report {
    struct call_stacks *names;
    bool is_of_snapshots;
    struct figures figures;
    struct {
        struct profile_process *items;
        size_t count;
    } processes;
    size_t largest; /* its place among them */
    struct profile_sites sites;
    void *index;   /* a search tree of them */
    json_t *notes; /* sentences on what the figures leave out, or NULL */
};

/* Takes over the process's memory. Its sites follow, and should add up to its figures. */
void profile_report_add_process(struct profile_report *report, struct profile_process process);
void profile_report_add_site(struct profile_report *report, const struct profile_site *site);

/* Adds the blocks of an analysed snapshot. */
void profile_report_add_snapshot(struct profile_report *report, struct snapshot *snapshot);

/* Takes over the sentence. */
void profile_report_note(struct profile_report *report, char *sentence);

/* After the last process: adds the notes that they call for, and sorts the sites. */
void profile_report_finish(struct profile_report *report, enum figure order);
void profile_report_free(struct profile_report *report);

#endif
