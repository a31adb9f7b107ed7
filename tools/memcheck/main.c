/* besom-memcheck: `besom leaks` behind Valgrind's command line, and in Valgrind's words. */
#include "log.h"

#include "base/memcheck_mode.h"
#include "leaks/leak_run.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/support.h"

#include <besom.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct run {
    struct settings settings;
    FILE *descriptor_log;
    struct words started_logs; /* the files that this run has emptied */
    uint32_t first_process;    /* 0 until the first part of the log */
    bool has_errors;
};

/* Returns whether it is new. Takes over the path. */
static bool note_log(struct run *run, char *path)
{
    for (size_t index = 0; index < run->started_logs.count; index++) {
        if (strcmp(run->started_logs.items[index], path) == 0) {
            free(path);
            return false;
        }
    }
    ARRAY_APPEND(&run->started_logs, path);
    return true;
}

static void log_heading(const struct log *log)
{
    const struct settings *settings = log->settings;
    if (settings->is_quiet)
        return;
    log_line(log, "Besom " BESOM_VERSION ", in place of Memcheck. Reads are not checked.");
    log_line(log, "Command: %s", settings->program[0]);
    for (size_t index = 0; index < settings->ignored.count; index++)
        log_line(log, "Ignored: %s", settings->ignored.items[index]);
    log_line(log, "%s", "");
}

static struct log log_open(struct run *run, uint32_t process)
{
    struct log log = { &run->settings, run->descriptor_log, process, 0, 0 };
    bool is_new = !run->first_process;
    if (run->settings.log_pattern) {
        char *path = settings_log_path(&run->settings, process);
        is_new = note_log(run, must_have(strdup(path)));
        log.out = fopen(path, is_new ? "we" : "ae");
        if (!log.out)
            FAIL_WITH_ERRNO("cannot write %s", path);
        free(path);
    }
    run->first_process = run->first_process ? run->first_process : process;
    if (is_new)
        log_heading(&log);
    return log;
}

static void log_close(struct run *run, const struct log *log)
{
    progress_end();
    if ((log->out == run->descriptor_log ? fflush(log->out) : fclose(log->out)) != 0 &&
        errno != EPIPE)
        FAIL_WITH_ERRNO("cannot write the log");
}

static bool was_forked(const struct snapshot *snapshot)
{
    return snapshot->stacks.count > 1 &&
           snapshot->stacks.items[1].record.flags & SNAPSHOT_INHERITED;
}

/* The first process comes first. As under Valgrind, only its errors change the status. */
static void log_snapshot(struct snapshot *snapshot, void *context)
{
    struct run *run = context;
    const struct snapshot_process *process = &snapshot->process;
    bool is_first = process->parent == (uint32_t)getpid() && !run->first_process;
    if (!is_first && run->settings.silences_forks &&
        (!run->settings.traces_children || was_forked(snapshot)))
        return;
    signal(SIGPIPE, SIG_IGN);
    struct log log = log_open(run, process->id);
    log_heap_errors(&log, snapshot);
    if (process->signal)
        log_line(&log, "Process terminating with default action of signal %u (SIG%s)",
                 process->signal, sigabbrev_np((int)process->signal));
    if (!(process->flags & SNAPSHOT_ERRORS_ONLY)) {
        log_leaks(&log, snapshot);
        log_error_summary(&log);
    }
    run->has_errors |= is_first && log.errors;
    log_close(run, &log);
}

/* Valgrind passes over these in silence. */
static void log_unchecked(struct run *run, const struct leak_report *report, pid_t first)
{
    struct log log = log_open(run, (uint32_t)first);
    for (size_t index = 0; index < report->unchecked.count; index++) {
        const struct unchecked_process *process = &report->unchecked.items[index];
        log_line(&log, "Not checked: %s (process %u): %s", process->program, process->id,
                 process->reason);
    }
    if (report->unchecked.count && !run->settings.traces_children)
        log_line(&log, "Programs that it executes are checked only with --trace-children=yes.");
    log_close(run, &log);
}

static void prepare_log(struct run *run)
{
    if (run->settings.log_pattern) {
        char *path = settings_log_path(&run->settings, (uint32_t)getpid());
        file_require_writable(path);
        free(path);
    } else if (!(run->descriptor_log = fdopen(run->settings.log_descriptor, "w"))) {
        FAIL_WITH_ERRNO("cannot write to --log-fd=%d", run->settings.log_descriptor);
    }
}

static void prepare_library(const struct settings *settings)
{
    char *mode = text_format("%s%s", settings->frees_runtime ? MEMCHECK_FREES_RUNTIME : "",
                             settings->traces_children ? "" : MEMCHECK_STAYS_ALONE);
    setenv(MEMCHECK_VARIABLE, mode, 1);
    free(mode);
    arguments_export("reclaim", "off");
    arguments_export("listen", "on");
    arguments_export("check_heap", "on");
}

/* Whether the program became another, which the user has not asked to have checked. */
static bool has_moved_on(const struct run *run, const struct leak_report *report)
{
    return !run->settings.traces_children && report->lacks_first &&
           strcmp(report->unchecked.items[0].program, run->settings.program[0]) != 0;
}

int main(int argc, char **argv)
{
    static struct run run;
    static struct arguments arguments;
    static struct call_stacks names;
    static struct leak_report report = { .names = &names,
                                         .inspect = log_snapshot,
                                         .inspector = &run };
    (void)argc;
    program_invocation_short_name = "besom-memcheck";
    run.settings = settings_read(argv);
    prepare_log(&run);
    prepare_library(&run.settings);
    names.symbols = symbols_new();
    arguments.program = run.settings.program;

    struct leak_run program = leak_run(&report, &arguments);
    log_unchecked(&run, &report, program.outcome.process);
    if (run.has_errors && run.settings.error_status && WIFEXITED(program.outcome.status))
        return run.settings.error_status;
    if (program.is_complete || program.outcome.status || has_moved_on(&run, &report))
        return launch_mirror(program.outcome);
    FAIL("%s could not be checked; the log says why", run.settings.program[0]);
}
