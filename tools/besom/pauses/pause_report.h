/* What `besom pauses` says about one process. */
#ifndef BESOM_COMMAND_PAUSE_REPORT_H
#define BESOM_COMMAND_PAUSE_REPORT_H

#include "pauses/trace.h"

#include <jansson.h>
#include <stdio.h>

struct pause_report {
    struct trace trace;
    struct intervals pauses;
    struct distribution lengths; /* of the pauses */
    struct intervals stopped;    /* the pauses, merged */
    struct intervals held_up;    /* the same, with the assists and the sweeping */
    struct interval longest_stall;
};

struct pause_report pause_report_from(struct trace trace);

/* How a name of the trace reads in the tables. */
const char *pause_report_title(enum category category, const char *name);

/* { title, summary, tables }, all as text. */
json_t *pause_report_text(const struct pause_report *report);
void pause_report_print(const struct pause_report *report, FILE *out);

/* The numbers that the page draws. */
json_t *pause_report_charts(const struct pause_report *report);

#endif
