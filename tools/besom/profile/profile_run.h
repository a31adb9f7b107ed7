/* Running a program, and gathering the profiles of all its processes. */
#ifndef BESOM_COMMAND_PROFILE_RUN_H
#define BESOM_COMMAND_PROFILE_RUN_H

#include "launch/launch.h"
#include "profile/profile_report.h"
#include "support/subcommand.h"

struct profile_run {
    struct outcome outcome;
    bool is_complete; /* the program left a profile, and each one could be read */
};

/* `only` is as for profile_read. */
struct profile_run profile_run(struct profile_report *report, const struct arguments *arguments,
                               const char *only);

#endif
