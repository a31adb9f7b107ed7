/* The data behind a snapshot's page. tools/viewer/snapshot.js describes it. */
#ifndef BESOM_COMMAND_VIEW_SNAPSHOT_H
#define BESOM_COMMAND_VIEW_SNAPSHOT_H

#include "snapshot/snapshot.h"

/* Takes an analysed snapshot. The result's size has a bound, whatever the snapshot's. */
json_t *view_snapshot_data(struct snapshot *snapshot);

#endif
