/* The data behind a snapshot's page. tools/viewer/groups.js describes it. */
#ifndef BESOM_COMMAND_VIEW_SNAPSHOT_H
#define BESOM_COMMAND_VIEW_SNAPSHOT_H

#include "leaks/leak_report.h"

/* Takes an analysed snapshot, and a leak report of it alone. The result grows with the program's
 * code, but not with its heap. */
json_t *view_snapshot_data(struct snapshot *snapshot, const struct leak_report *report);

#endif
