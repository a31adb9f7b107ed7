/* `besom leaks`: reports on a program's processes as they end, or on snapshots. */
#include "leaks/leak_page.h"
#include "leaks/leak_run.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/support.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FLAG_JSON,
    FLAG_HTML,
    FLAG_FOLDED,
    FLAG_GEN_SUPPRESSIONS, /* the last that names a file to write */
    FLAG_SUPPRESSIONS,
    FLAG_ERROR_EXITCODE,
    FLAG_LOG_FILE,
    FLAG_REQUIRE_ALL,
};

enum { EXIT_HEAP_ERRORS = 26 };

static int parse_exit_status(const char *text)
{
    char *end;
    long status = strtol(text, &end, 10);
    if (end == text || *end || status < 0 || status > UINT8_MAX)
        FAIL("--error-exitcode cannot be '%s'; use a number from 0 to 255", text);
    return (int)status;
}

/* Fills in the files to write, and returns whether one of them is standard output. */
static bool check_outputs(const struct arguments *arguments, const char **paths)
{
    bool takes_stdout = false;
    for (int flag = 0; flag <= FLAG_GEN_SUPPRESSIONS; flag++) {
        paths[flag] = arguments_output(arguments->flags[flag], arguments->files);
        arguments_output(paths[flag], arguments->repeats[FLAG_SUPPRESSIONS]);
        takes_stdout |= file_is_standard_output(paths[flag]);
    }
    return takes_stdout;
}

static void add_file(struct leak_report *report, const char *path)
{
    struct snapshot snapshot;
    snapshot_load(&snapshot, report->names, path);
    leak_report_add(report, &snapshot);
    snapshot_free(&snapshot);
}

/* A reader that stops early, like head, must not cost the files or the exit status. */
static void print_text(const struct leak_report *report, FILE *out)
{
    signal(SIGPIPE, SIG_IGN);
    leak_report_print(report, out);
    if ((fflush(out) != 0 || ferror(out)) && errno == EPIPE)
        clearerr(out);
}

static void write_json(const struct leak_report *report, FILE *out)
{
    json_t *json = leak_report_json(report);
    json_dumpf(json, out, JSON_INDENT(1));
    fputc('\n', out);
    json_decref(json);
}

static void write_file(const struct leak_report *report, const char *path,
                       void (*write)(const struct leak_report *report, FILE *out))
{
    if (!path)
        return;
    FILE *file = file_create(path);
    write(report, file);
    file_close(file, path);
}

static void write_files(const struct leak_report *report, const char *const *paths)
{
    write_file(report, paths[FLAG_JSON], write_json);
    write_file(report, paths[FLAG_FOLDED], leak_report_write_folded);
    write_file(report, paths[FLAG_GEN_SUPPRESSIONS], leak_report_write_suppressions);
    if (paths[FLAG_HTML])
        leak_page_write(paths[FLAG_HTML], report);
}

/* The file that --log-file names, for a run whose first process has that id; or NULL. */
static const char *log_path(const struct arguments *arguments, pid_t first, char path[PATH_MAX])
{
    const char *pattern = arguments->flags[FLAG_LOG_FILE];
    if (pattern && !options_path_for(pattern, (unsigned)first, false, path))
        FAIL("the name that --log-file gives is too long");
    return arguments_output(arguments_output(pattern ? path : NULL, arguments->files),
                            arguments->repeats[FLAG_SUPPRESSIONS]);
}

/* Returns 0 if the report gives no reason to fail. */
static int status_of_findings(const struct leak_report *report, int status_of_leaks)
{
    return report->heap_errors.count ? EXIT_HEAP_ERRORS : report->sites.count ? status_of_leaks : 0;
}

static int run(const struct arguments *arguments)
{
    const char *status_text = arguments->flags[FLAG_ERROR_EXITCODE];
    int status_of_leaks = status_text ? parse_exit_status(status_text) : EXIT_LEAKS;
    const char *paths[FLAG_GEN_SUPPRESSIONS + 1] = { 0 };
    bool is_stdout_taken = check_outputs(arguments, paths) || arguments->program;
    char log_name[PATH_MAX];
    log_path(arguments, getpid(), log_name);
    struct call_stacks names = { .symbols = symbols_new() };
    struct leak_report report = { .names = &names, .status_of_leaks = status_of_leaks };
    for (size_t index = 0; index < arguments->repeats[FLAG_SUPPRESSIONS].count; index++)
        suppressions_read(&report.suppressions, arguments->repeats[FLAG_SUPPRESSIONS].items[index]);

    struct leak_run program = { .outcome.process = getpid(), .is_complete = true };
    if (arguments->program)
        program = leak_run(&report, arguments);
    /* A file that grows too large gets a message. */
    signal(SIGXFSZ, SIG_IGN);
    for (size_t index = 0; index < arguments->files.count; index++)
        add_file(&report, arguments->files.items[index]);
    leak_report_sort(&report);
    progress_end();
    const char *log = log_path(arguments, program.outcome.process, log_name);
    if (log)
        write_file(&report, log, leak_report_print);
    else
        print_text(&report, is_stdout_taken ? stderr : stdout);
    write_files(&report, paths);
    int status = status_of_findings(&report, status_of_leaks);
    bool is_complete = program.is_complete && !report.lacks_first &&
                       !(arguments->flags[FLAG_REQUIRE_ALL] && report.unchecked.count);
    leak_report_free(&report);
    call_stacks_free(&names);

    if (status)
        return status;
    /* A program that was not checked must not pass. */
    return is_complete || program.outcome.status ? launch_mirror(program.outcome) : EXIT_OWN_ERROR;
}

const struct subcommand leaks_subcommand = {
    .name = "leaks",
    .summary = "find a program's leaks, and where they were allocated",
    .description =
        "Runs PROGRAM, or reads snapshots, and reports the blocks that no pointer leads to. With\n"
        "--reclaim they are also freed as it runs, and --sample=512K makes it cheap enough for\n"
        "production. Exits 26 for a heap error, else 23 for a leak, else as the program did.\n",
    .files = "SNAPSHOT...",
    .defaults = "reclaim=off:listen=on",
    .flags = {
        [FLAG_JSON] = { "json", "FILE", "also write the report as JSON", 0 },
        [FLAG_HTML] = { "html", "FILE", "also write it as one page", 0 },
        [FLAG_FOLDED] = { "folded", "FILE", "also write folded stacks, for a flame graph", 0 },
        [FLAG_GEN_SUPPRESSIONS] = { "gen-suppressions", "FILE", "write suppressions for these leaks", 0 },
        [FLAG_SUPPRESSIONS] = { "suppressions", "FILE", "LeakSanitizer's or Valgrind's; may be repeated", 0 },
        [FLAG_ERROR_EXITCODE] = { "error-exitcode", "STATUS", "in place of 23; 0 keeps the program's", 0 },
        [FLAG_LOG_FILE] = { "log-file", "FILE", "write the text here; %p is the program's id", 0 },
        [FLAG_REQUIRE_ALL] = { "require-all", NULL, "exit 125 if any process was not checked", 0 },
    },
    .run = run,
};
