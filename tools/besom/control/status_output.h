/* The forms in which `besom status` says what it has heard. */
#ifndef BESOM_COMMAND_STATUS_OUTPUT_H
#define BESOM_COMMAND_STATUS_OUTPUT_H

#include "control/members.h"

#include <stdio.h>

void status_print_text(struct members members, FILE *out);
void status_print_metrics(struct members members, FILE *out);

enum { HISTORY_LENGTH = 60 };

/* The last totals over all the processes, the oldest first. */
struct history {
    struct sample {
        uint64_t heap_bytes, live_bytes;
    } samples[HISTORY_LENGTH];
    size_t count;
};

void history_add(struct history *history, struct members members);
void history_print(const struct history *history, int64_t interval, FILE *out);

#endif
