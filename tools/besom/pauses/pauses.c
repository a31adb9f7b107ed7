/* `besom pauses`: records or reads a trace for each process, and reports on them, worst first. */
#include "launch/launch.h"
#include "page/page.h"
#include "pauses/pause_report.h"
#include "support/files.h"
#include "support/subcommand.h"
#include "support/support.h"
#include "support/units.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

VIEWER_FILE(pauses_script, "trace.js, zoomed.js, phases.js, pause_charts.js, pauses.js");

enum { FLAG_HTML, FLAG_BUDGET, FLAG_STALL_BUDGET };
enum { MOST_PRINTED = 3, MOST_ON_PAGE = 20, NO_BUDGET = -1 };

static struct {
    struct pause_report *items;
    size_t count;
} reports;

static void add_report(const char *path)
{
    ARRAY_APPEND(&reports, pause_report_from(trace_read(path)));
}

static int compare_worst_first(const void *left, const void *right)
{
    const struct pause_report *first = left;
    const struct pause_report *second = right;
    if (first->lengths.longest != second->lengths.longest)
        return COMPARE(second->lengths.longest, first->lengths.longest);
    return COMPARE(interval_length(second->trace.run), interval_length(first->trace.run));
}

/* `keep` is where the user's own trace option wants a copy. */
static void collect_trace(const char *name, const char *keep, pid_t first_process)
{
    char *path = text_format("%s/%s", scratch_directory(), name);
    pid_t process = (pid_t)strtol(name, NULL, 10);
    char copy[PATH_MAX];
    struct stat status;
    /* It is empty if the process was killed just as it opened the file. */
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        if (*keep && options_path_for(keep, (unsigned)process, process != first_process, copy))
            file_copy(path, copy);
        add_report(path);
    }
    free(path);
}

static struct outcome record(const struct arguments *arguments)
{
    arguments_export_directory("trace", scratch_directory());
    struct outcome outcome = launch_and_wait(arguments->program);
    DIR *directory = opendir(scratch_directory());
    if (!directory)
        FAIL_WITH_ERRNO("cannot read the traces in %s", scratch_directory());
    for (struct dirent *entry; (entry = readdir(directory));)
        collect_trace(entry->d_name, arguments->options.trace, outcome.process);
    closedir(directory);
    return outcome;
}

/* Processes that never paused are left out, unless that would leave nothing. */
static size_t count_worth_showing(size_t most)
{
    size_t count = 1;
    while (count < size_min(reports.count, most) && reports.items[count].pauses.count)
        count++;
    return count;
}

/* What there is to say of the processes after those that are shown, if there are any. */
static json_t *notes_on_others(size_t shown)
{
    size_t others = reports.count - shown;
    if (!others)
        return json_array();
    return json_pack("[o]", json_sprintf("%zu other process%s had %s pauses.", others,
                                         plural(others, "es"),
                                         reports.items[shown].pauses.count ? "no longer" : "no"));
}

static void print_reports(size_t most, FILE *out)
{
    size_t shown = count_worth_showing(most);
    for (size_t index = 0; index < shown; index++) {
        fputs(index ? "\n" : "", out);
        pause_report_print(&reports.items[index], out);
    }
    json_t *notes = notes_on_others(shown);
    if (json_array_size(notes))
        fprintf(out, "\n%s\n", json_string_value(json_array_get(notes, 0)));
    json_decref(notes);
    fflush(out);
}

struct budgets {
    int64_t pause, stall;
};

struct verdicts {
    json_t *sentences;
    bool is_over;
};

static void write_page(const char *path, int64_t budget, json_t *verdicts)
{
    json_t *processes = json_array();
    size_t shown = count_worth_showing(MOST_ON_PAGE);
    for (size_t index = 0; index < shown; index++) {
        json_t *process = pause_report_text(&reports.items[index]);
        json_object_update_new(process, pause_report_charts(&reports.items[index]));
        json_array_append_new(processes, process);
    }
    json_t *budget_ms =
        budget == NO_BUDGET ? json_null() : json_real((double)budget / NANOSECONDS_PER_MS);
    json_t *data = json_pack("{so so sO so}", "processes", processes, "budget", budget_ms,
                             "verdicts", verdicts, "notes", notes_on_others(shown));
    page_write(path, pauses_script, data);
    json_decref(data);
}

static int64_t longest_stall(void)
{
    int64_t longest = 0;
    for (size_t index = 0; index < reports.count; index++)
        if (interval_length(reports.items[index].longest_stall) > longest)
            longest = interval_length(reports.items[index].longest_stall);
    return longest;
}

static void check_pauses(int64_t budget, struct verdicts *verdicts)
{
    size_t over = 0;
    for (size_t report = 0; report < reports.count; report++) {
        const struct intervals *pauses = &reports.items[report].pauses;
        for (size_t index = 0; index < pauses->count; index++)
            over += interval_length(pauses->items[index]) > budget;
    }
    verdicts->is_over |= over > 0;
    json_array_append_new(
        verdicts->sentences,
        over ? json_sprintf("Over budget: %zu pause%s took more than %s, and the longest %s.", over,
                            plural(over, "s"), duration_label(budget).text,
                            duration_label(reports.items[0].lengths.longest).text)
             : json_sprintf("Within budget: no pause took more than %s.",
                            duration_label(budget).text));
}

static void check_stalls(int64_t budget, struct verdicts *verdicts)
{
    bool is_over = longest_stall() > budget;
    verdicts->is_over |= is_over;
    json_array_append_new(
        verdicts->sentences,
        is_over ? json_sprintf("Over the stall budget of %s: a thread stalled for %s.",
                               duration_label(budget).text, duration_label(longest_stall()).text)
                : json_sprintf("Within the stall budget: no thread stalled for more than %s.",
                               duration_label(budget).text));
}

static struct verdicts check(struct budgets budgets)
{
    struct verdicts verdicts = { json_array(), false };
    if (budgets.pause != NO_BUDGET)
        check_pauses(budgets.pause, &verdicts);
    if (budgets.stall != NO_BUDGET)
        check_stalls(budgets.stall, &verdicts);
    else if (budgets.pause != NO_BUDGET && !verdicts.is_over && longest_stall() > budgets.pause)
        json_array_append_new(
            verdicts.sentences,
            json_sprintf("But a thread stalled for %s; --stall-budget checks that.",
                         duration_label(longest_stall()).text));
    return verdicts;
}

static int64_t budget_of(const struct arguments *arguments, int flag)
{
    const char *text = arguments->flags[flag];
    int64_t budget = NO_BUDGET;
    if (text && !duration_parse(text, &budget))
        FAIL("--%s cannot be '%s'; use a time with its unit, such as 2ms, 500us or 1s",
             pauses_subcommand.flags[flag].name, text);
    return budget;
}

static int run(const struct arguments *arguments)
{
    const char *html = arguments_output(arguments->flags[FLAG_HTML], arguments->files);
    struct budgets budgets = { budget_of(arguments, FLAG_BUDGET),
                               budget_of(arguments, FLAG_STALL_BUDGET) };
    bool has_budget = budgets.pause != NO_BUDGET || budgets.stall != NO_BUDGET;

    struct outcome outcome = arguments->program ? record(arguments) : (struct outcome){ 0 };
    for (size_t index = 0; index < arguments->files.count; index++)
        add_report(arguments->files.items[index]);
    if (!reports.count) {
        warnx("no process used Besom's heap, so there are no pauses to report");
        /* A budget that nothing was measured against must not pass. */
        return (html || has_budget) && !outcome.status ? EXIT_OWN_ERROR : launch_mirror(outcome);
    }

    ARRAY_SORT(&reports, compare_worst_first);
    FILE *out = arguments->program || file_is_standard_output(html) ? stderr : stdout;
    print_reports(arguments->program ? MOST_PRINTED : SIZE_MAX, out);
    struct verdicts verdicts = check(budgets);
    if (html)
        write_page(html, budgets.pause, verdicts.sentences);
    for (size_t index = 0; index < json_array_size(verdicts.sentences); index++)
        fprintf(out, "%s%s\n", index ? "" : "\n",
                json_string_value(json_array_get(verdicts.sentences, index)));
    fflush(out);
    json_decref(verdicts.sentences);
    return verdicts.is_over ? EXIT_OVER_BUDGET : launch_mirror(outcome);
}

const struct subcommand pauses_subcommand = {
    .name = "pauses",
    .summary = "measure how long the collector stops a program",
    .description = "Runs PROGRAM, or reads the files that the trace option wrote, and reports the\n"
                   "collector's pauses, and the longest stall of any thread. Exits 25 if either is\n"
                   "over its budget, else as the program did.\n",
    .files = "TRACE...",
    .flags = {
        [FLAG_HTML] = { "html", "FILE", "also write the report as one page with charts", 0 },
        [FLAG_BUDGET] = { "budget", "TIME", "the longest pause allowed, such as 2ms", 0 },
        [FLAG_STALL_BUDGET] = { "stall-budget", "TIME", "the same for a stall: pauses and assists together", 0 },
    },
    .run = run,
};
