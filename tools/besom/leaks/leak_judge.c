#include "leaks/leak_judge.h"

#include "support/progress.h"
#include "support/support.h"
#include "support/text.h"

#include <stdlib.h>
#include <unistd.h>

static int verdict_on(const struct leak_report *run, struct snapshot *snapshot)
{
    struct leak_report report = { .names = run->names,
                                  .suppressions = suppressions_borrow(&run->suppressions) };
    snapshot_analyse(snapshot);
    leak_report_add(&report, snapshot);
    leak_report_sort(&report);
    progress_end();
    bool is_last = snapshot->process.cause == SNAPSHOT_AT_LAST_CHECK;
    int verdict = !report.sites.count ? 0 : is_last ? run->status_of_leaks : 1;
    if (verdict && !is_last) {
        text_print(stderr, "%s (process %u) has called __lsan_do_recoverable_leak_check:\n",
                   snapshot->program, snapshot->process.id);
        leak_report_print(&report, stderr);
        fputc('\n', stderr);
    }
    leak_report_free(&report);
    return verdict;
}

/* Without an answer the process would wait for ever. */
static void send_answer(const struct leak_judge *judge, const struct pipe_header *check,
                        int verdict)
{
    char path[PATH_MAX];
    char *text = text_format("%d", verdict);
    if (pipe_answer_path(path, judge->pipe_path, check) && symlink(text, path) != 0)
        FAIL_WITH_ERRNO("cannot answer the leak check of process %u", check->sender);
    free(text);
}

bool leak_judge_answer(const struct leak_judge *judge, const struct pipe_header *check,
                       struct file_contents contents)
{
    struct snapshot snapshot;
    char *problem = snapshot_parse(&snapshot, judge->report->names, contents.bytes, contents.size);
    bool is_last = !problem && snapshot.process.cause == SNAPSHOT_AT_LAST_CHECK;
    if (problem)
        text_warn("the snapshot for a leak check in process %u %s", check->sender, problem);
    send_answer(judge, check, problem ? -1 : verdict_on(judge->report, &snapshot));
    snapshot_free(&snapshot);
    free(problem);
    return is_last;
}
