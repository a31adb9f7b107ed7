/* `besom profile`: reports on what a program allocates, or on profiles or snapshots. */
#include "base/quantity.h"
#include "profile/profile_output.h"
#include "profile/profile_reader.h"
#include "profile/profile_run.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/support.h"
#include "support/text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FLAG_JSON,
    FLAG_HTML,
    FLAG_FOLDED,
    FLAG_PPROF,
    FILE_FLAG_COUNT,
    FLAG_BY = FILE_FLAG_COUNT,
    FLAG_TOP,
    FLAG_FRAMES,
    FLAG_ONLY,
};

enum { USUAL_TOP = 5, COUNT_MOST = 1000000 };

static void (*const writers[FILE_FLAG_COUNT])(const struct profile_view *view, FILE *out) = {
    [FLAG_JSON] = profile_write_json,
    [FLAG_HTML] = profile_write_page,
    [FLAG_FOLDED] = profile_write_folded,
    [FLAG_PPROF] = profile_write_pprof,
};

static enum figure parse_figure(const char *text)
{
    static const char *const names[FIGURE_COUNT] = { [PEAK_BYTES] = "peak",
                                                     [ALLOCATIONS] = "allocations",
                                                     [ALLOCATED_BYTES] = "allocated",
                                                     [TEMPORARIES] = "temporary",
                                                     [LIVE_BYTES] = "live" };
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (!text || (names[figure] && strcmp(text, names[figure]) == 0))
            return figure;
    }
    FAIL("--by cannot be '%s'; use peak, allocations, allocated, temporary or live", text);
}

static size_t parse_count(const struct arguments *arguments, int flag, unsigned count)
{
    const char *text = arguments->flags[flag];
    if (text && !quantity_parse_count(text, "", COUNT_MOST, &count))
        FAIL("--%s cannot be '%s'; use a whole number from 1 to %d",
             profile_subcommand.flags[flag].name, text, COUNT_MOST);
    return count;
}

static char *add_snapshot(struct profile_report *report, struct file_contents contents,
                          const char *only)
{
    struct snapshot snapshot;
    char *problem = snapshot_parse(&snapshot, report->names, contents.bytes, contents.size);
    if (!problem && profile_is_chosen(only, snapshot.program, snapshot.process.id)) {
        snapshot_analyse(&snapshot);
        profile_report_add_snapshot(report, &snapshot);
    }
    snapshot_free(&snapshot);
    return problem;
}

static char *add_contents(struct profile_report *report, const char *path,
                          struct file_contents contents, const char *only)
{
    bool is_snapshot = snapshot_is_one(contents.bytes, contents.size);
    if (!contents.size)
        return text_format("is empty, so it is neither a snapshot nor a profile");
    if (!is_snapshot && !profile_is_one(contents.bytes, contents.size))
        return text_format("is neither a Besom snapshot nor a Besom profile%s",
                           access(path, X_OK) == 0
                               ? "; to profile a program, use `besom profile -- PROGRAM`"
                               : "");
    if (report->processes.count && is_snapshot != report->is_of_snapshots)
        return text_format("cannot join the files before it: give snapshots or profiles, not both");
    return is_snapshot ? add_snapshot(report, contents, only)
                       : profile_read(report, contents.bytes, contents.size, only);
}

static void add_file(struct profile_report *report, const char *path, const char *only)
{
    progress_step("reading a file");
    struct file_contents contents = file_read(path);
    char *problem = add_contents(report, path, contents, only);
    free(contents.bytes);
    if (problem) {
        progress_end();
        FAIL("%s %s", path, problem);
    }
}

/* A reader that stops early, like head, must not cost the files or the exit status. */
static void write_all(const struct profile_view *view, const char *const *paths, FILE *text)
{
    signal(SIGPIPE, SIG_IGN);
    profile_write_text(view, text);
    if ((fflush(text) != 0 || ferror(text)) && errno == EPIPE)
        clearerr(text);
    for (int flag = 0; flag < FILE_FLAG_COUNT; flag++) {
        if (!paths[flag])
            continue;
        FILE *file = file_create(paths[flag]);
        writers[flag](view, file);
        file_close(file, paths[flag]);
    }
}

static void explain_nothing(const struct profile_report *report, const char *only)
{
    for (size_t index = 0; index < json_array_size(report->notes); index++)
        text_warn("%s", json_string_value(json_array_get(report->notes, index)));
    if (only)
        text_warn("no process has the name or id '%s', which --only asks for", only);
}

static struct profile_run gather(struct profile_report *report, const struct arguments *arguments,
                                 enum figure figure)
{
    const char *only = arguments->flags[FLAG_ONLY];
    struct profile_run program = { .is_complete = true };
    if (arguments->program && arguments->options.snapshot[0])
        FAIL("a program cannot make a profile and a snapshot in one run; leave out the option "
             "snapshot, or use `besom leaks`");
    if (arguments->program)
        program = profile_run(report, arguments, only);
    for (size_t index = 0; index < arguments->files.count; index++)
        add_file(report, arguments->files.items[index], only);
    profile_report_finish(report, figure);
    progress_end();
    if (report->is_of_snapshots && figure == TEMPORARIES)
        FAIL("a snapshot holds no temporaries; use `besom profile -- PROGRAM`");
    if (!report->processes.count)
        explain_nothing(report, only);
    program.is_complete &= report->processes.count > 0;
    return program;
}

static int run(const struct arguments *arguments)
{
    struct call_stacks names = { .symbols = symbols_new() };
    struct profile_report report = { .names = &names };
    struct profile_view view = { &report, parse_figure(arguments->flags[FLAG_BY]),
                                 parse_count(arguments, FLAG_TOP, USUAL_TOP),
                                 parse_count(arguments, FLAG_FRAMES, 0) };
    const char *paths[FILE_FLAG_COUNT];
    bool is_stdout_taken = arguments->program;
    for (int flag = 0; flag < FILE_FLAG_COUNT; flag++) {
        paths[flag] = arguments_output(arguments->flags[flag], arguments->files);
        is_stdout_taken |= file_is_standard_output(paths[flag]);
    }
    struct profile_run program = gather(&report, arguments, view.figure);
    if (report.processes.count)
        write_all(&view, paths, is_stdout_taken ? stderr : stdout);
    profile_report_free(&report);
    call_stacks_free(&names);
    return program.is_complete || program.outcome.status ? launch_mirror(program.outcome)
                                                         : EXIT_OWN_ERROR;
}

const struct subcommand profile_subcommand = {
    .name = "profile",
    .summary = "show which stacks hold and allocate a program's memory",
    .description =
        "Runs PROGRAM, and reports which stacks held the heap at its peak, which allocate most\n"
        "often and most bytes, which make temporaries, and how the heap grew. --sample=512K makes\n"
        "it cheap enough for production. A FILE is a snapshot, whose live blocks are reported, or\n"
        "what the option profile wrote. Exits as the program did.\n",
    .files = "FILE...",
    .defaults = "reclaim=off",
    .flags = {
        [FLAG_JSON] = { "json", "FILE", "also write the report as JSON", 0 },
        [FLAG_HTML] = { "html", "FILE", "also write one page, with a timeline and a flame graph", 0 },
        [FLAG_FOLDED] = { "folded", "FILE", "also write folded stacks", 0 },
        [FLAG_PPROF] = { "pprof", "FILE", "also write it for pprof", 0 },
        [FLAG_BY] = { "by", "peak|allocations|allocated|temporary|live", "the figure that files put first (peak)", 0 },
        [FLAG_TOP] = { "top", "COUNT", "sites in each list of the text (5)", 0 },
        [FLAG_FRAMES] = { "frames", "COUNT", "frames of each, beyond which sites are merged (3 to 8)", 0 },
        [FLAG_ONLY] = { "only", "NAME", "report on the processes with this name or id", 0 },
    },
    .run = run,
};
