/* The leaks of one or more processes, grouped by allocation stack and kind. */
#ifndef BESOM_COMMAND_LEAK_REPORT_H
#define BESOM_COMMAND_LEAK_REPORT_H

#include "snapshot/census.h"
#include "suppressions/suppressions.h"

struct leak_site {
    const struct call_stack *stack;
    enum node_kind kind;
    struct amount amount;
    uint64_t example; /* the address of a block in the first of its processes, or 0 */
    struct suppression *suppression; /* NULL if it is reported */
    struct {
        size_t *items; /* places in the report's `processes` */
        size_t count;
    } processes;
};

struct leak_process {
    struct snapshot_process record;
    char *program;
    struct amount leaked;
};

/* Starts with `names` and any suppressions, and zeroes. */
struct leak_report {
    struct call_stacks *names;
    struct suppressions suppressions;
    struct amount leaked, reclaimed, reachable, suppressed;
    struct {
        struct leak_process *items;
        size_t count;
    } processes;
    struct {
        struct leak_site **items; /* those that are reported */
        size_t count;
    } sites;
    void *index; /* a search tree of all sites */
};

/* Takes an analysed snapshot. Add a parent before its children, so that the leaks that they
 * inherited count once. */
void leak_report_add(struct leak_report *report, struct snapshot *snapshot);

/* Puts the sites with the most bytes first. */
void leak_report_sort(struct leak_report *report);
void leak_report_free(struct leak_report *report);

/* These need a report on at least one process. docs/leaks.md describes what they write. */
void leak_report_print(const struct leak_report *report, FILE *out);
json_t *leak_report_json(const struct leak_report *report);
void leak_report_write_folded(const struct leak_report *report, FILE *out);
void leak_report_write_suppressions(const struct leak_report *report, FILE *out);

#endif
