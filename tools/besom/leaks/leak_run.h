/* Running a program for `besom leaks`, and gathering a snapshot from each of its processes. */
#ifndef BESOM_COMMAND_LEAK_RUN_H
#define BESOM_COMMAND_LEAK_RUN_H

#include "launch/launch.h"
#include "leaks/leak_report.h"
#include "support/subcommand.h"

struct leak_run {
    struct outcome outcome;
    bool is_complete; /* false if the first process was not checked, or a snapshot was spoiled */
};

struct leak_run leak_run(struct leak_report *report, const struct arguments *arguments);

#endif
