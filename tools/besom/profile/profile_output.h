/* The forms of a profile, which docs/profile.md describes. Each needs at least one process. */
#ifndef BESOM_COMMAND_PROFILE_OUTPUT_H
#define BESOM_COMMAND_PROFILE_OUTPUT_H

#include "profile/profile_report.h"

struct profile_view {
    const struct profile_report *report;
    enum figure figure; /* where a form shows only one, or one first */
    size_t top;         /* sites in each list of the text */
    size_t frames;      /* of each of those, or 0 to suit the profile */
};

void profile_write_text(const struct profile_view *view, FILE *out);
void profile_write_json(const struct profile_view *view, FILE *out);
void profile_write_folded(const struct profile_view *view, FILE *out);
void profile_write_pprof(const struct profile_view *view, FILE *out);
void profile_write_page(const struct profile_view *view, FILE *out);

/* The JSON without its sites, and a process's timeline as it has one. */
json_t *profile_summary_json(const struct profile_report *report);
json_t *profile_timeline_json(const struct profile_process *process);

/* Its key among the totals. */
extern const char *const figure_keys[FIGURE_COUNT];

#endif
