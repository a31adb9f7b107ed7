/* The leaks of one or more processes, grouped by allocation stack and kind. */
#ifndef BESOM_COMMAND_LEAK_REPORT_H
#define BESOM_COMMAND_LEAK_REPORT_H

#include "leaks/leak_heap_errors.h"
#include "snapshot/census.h"
#include "suppressions/suppressions.h"

struct leak_site {
    const struct call_stack *stack;
    enum node_kind kind;
    struct amount amount;
    uint64_t example;     /* the address of a block in the first of its processes, or 0 */
    uint32_t suppression; /* its place from 1, or 0 if it is reported */
    struct {
        size_t *items; /* places in the report's `processes` */
        size_t count;
    } processes;
};

struct leak_process {
    struct snapshot_process record;
    char *program;
    struct amount leaked;
    uint64_t heap_bytes, other_bytes; /* in its blocks, and in memory that it got otherwise */
    bool is_running;                  /* it has outlived the program */
};

struct unchecked_process {
    uint32_t id; /* 0 if it is unknown */
    char *program;
    char *reason; /* a clause, such as "it is statically linked" */
};

/* Starts with `names` and any suppressions, and zeroes. */
struct leak_report {
    struct call_stacks *names;
    struct suppressions suppressions;
    int status_of_leaks; /* with which __lsan_do_leak_check ends a process that has some */
    void (*inspect)(struct snapshot *snapshot, void *context); /* sees each one, if it is set */
    void *inspector;                                           /* its context */
    struct amount leaked, reclaimed, reachable, suppressed;
    struct {
        struct leak_process *items;
        size_t count;
    } processes;
    struct {
        struct leak_site **items; /* those that are reported */
        size_t count;
    } sites;
    struct {
        struct unchecked_process *items;
        size_t count;
    } unchecked;
    bool lacks_first; /* the first of those is the process that the command started */
    struct heap_errors heap_errors;
    void *index; /* a search tree of all sites */
};

/* Takes an analysed snapshot. Add a parent before its children, so that the leaks that they
 * inherited count once. */
void leak_report_add(struct leak_report *report, struct snapshot *snapshot);

/* Copies the texts. */
void leak_report_add_unchecked(struct leak_report *report, uint32_t id, const char *program,
                               const char *reason);

static inline bool leak_report_is_clean(const struct leak_report *report)
{
    return !report->sites.count && !report->unchecked.count && !report->heap_errors.count;
}

/* Puts the sites with the most bytes first. */
void leak_report_sort(struct leak_report *report);
void leak_report_free(struct leak_report *report);

/* One sentence, for the caller to free; and an array of more, on what the report leaves out. */
char *leak_report_verdict(const struct leak_report *report);
json_t *leak_report_notes(const struct leak_report *report);

/* These need at least one process, checked or not. docs/leaks.md describes what they write. */
void leak_report_print(const struct leak_report *report, FILE *out);
json_t *leak_report_json(const struct leak_report *report);
void leak_report_write_folded(const struct leak_report *report, FILE *out);
void leak_report_write_suppressions(const struct leak_report *report, FILE *out);

#endif
