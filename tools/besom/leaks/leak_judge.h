/* Answers a process that has called one of LeakSanitizer's checks, and is waiting. */
#ifndef BESOM_COMMAND_LEAK_JUDGE_H
#define BESOM_COMMAND_LEAK_JUDGE_H

#include "base/leak_pipe.h"
#include "leaks/leak_report.h"
#include "support/files.h"

struct leak_judge {
    const struct leak_report *report; /* the run's, still empty, for its names and suppressions */
    char *pipe_path;
};

/* True if it was the process's last check, which is for the run's report. The leaks of any other
 * are printed now. */
bool leak_judge_answer(const struct leak_judge *judge, const struct pipe_header *check,
                       struct file_contents contents);

#endif
