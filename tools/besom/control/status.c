/* `besom status`: asks a running process and its descendants how they are. */
#include "control/status_output.h"
#include "snapshot/processes.h"
#include "support/files.h"
#include "support/subcommand.h"
#include "support/support.h"
#include "support/text.h"
#include "support/units.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { FLAG_WATCH, FLAG_INTERVAL, FLAG_JSON, FLAG_PROMETHEUS, FLAG_OUTPUT, FLAG_ALONE };

#define SECOND 1000000000
#define INTERVAL_LEAST (10 * NANOSECONDS_PER_MS)
#define CLEAR_SCREEN "\033[H\033[J"

static json_t *describe(const struct member *member)
{
    json_t *description =
        json_pack("{s:i, s:o}", "pid", member->id, "program", text_json(member->name));
    if (member->answer)
        json_object_update_missing(description, member_statistics(member));
    else
        json_object_set_new(description, "failure", text_json(member->failure));
    return description;
}

static void print_json(struct members members, bool in_one_line, FILE *out)
{
    json_t *top = describe(&members.items[0]);
    json_t *answered = json_array(), *unanswered = json_array();
    for (const struct member *member = members.items; member < members.items + members.count;
         member++)
        json_array_append_new(member->answer ? answered : unanswered, describe(member));
    json_object_update_missing_new(top, json_pack("{s:i, s:o, s:o}", "format", 1, "processes",
                                                  answered, "unanswered", unanswered));
    json_dumpf(top, out, in_one_line ? 0 : JSON_INDENT(2));
    fputc('\n', out);
    json_decref(top);
}

static int64_t interval_of(const struct arguments *arguments)
{
    const char *text = arguments->flags[FLAG_INTERVAL];
    int64_t interval = SECOND;
    if (text && (!duration_parse(text, &interval) || interval < INTERVAL_LEAST))
        FAIL("--interval cannot be '%s'; use a time of at least 10ms, such as 500ms or 15s", text);
    if (text && !arguments->flags[FLAG_WATCH])
        FAIL("--interval needs --watch");
    return interval;
}

static void print(const struct arguments *arguments, struct members members, FILE *out)
{
    static struct history history;
    bool watches = arguments->flags[FLAG_WATCH];
    if (arguments->flags[FLAG_JSON]) {
        print_json(members, watches, out);
    } else if (arguments->flags[FLAG_PROMETHEUS]) {
        status_print_metrics(members, out);
    } else if (watches) {
        fputs(isatty(fileno(out)) ? CLEAR_SCREEN : history.count && out == stdout ? "\n" : "", out);
        status_print_text(members, out);
        history_add(&history, members);
        history_print(&history, interval_of(arguments), out);
    } else {
        status_print_text(members, out);
    }
}

/* A reader of the file never sees half of it. */
static void deliver(const struct arguments *arguments, struct members members, const char *path)
{
    FILE *out = path ? file_create(path) : stdout;
    print(arguments, members, out);
    if (path)
        file_close(out, path);
    else if (fflush(out) != 0)
        FAIL_WITH_ERRNO("cannot write to standard output");
}

static int run(const struct arguments *arguments)
{
    pid_t process = process_parse(arguments->files.items[0]);
    int64_t interval = interval_of(arguments);
    if (arguments->flags[FLAG_JSON] && arguments->flags[FLAG_PROMETHEUS])
        FAIL("give --json or --prometheus, but not both");
    const char *path = arguments_output(arguments->flags[FLAG_OUTPUT], (struct words){ 0 });
    files_clean_up_on_signals();
    /* So that a whole frame reaches the terminal at once. */
    setvbuf(stdout, NULL, _IOFBF, 0);
    for (bool is_watching = false;; is_watching = true) {
        struct members members = members_survey(process, arguments->flags[FLAG_ALONE], is_watching);
        if (!members.count) {
            warnx("process %d has ended", process);
            return EXIT_SUCCESS;
        }
        deliver(arguments, members, file_is_standard_output(path) ? NULL : path);
        members_free(members);
        if (!arguments->flags[FLAG_WATCH])
            return EXIT_SUCCESS;
        nanosleep(&(struct timespec){ interval / SECOND, interval % SECOND }, NULL);
    }
}

const struct subcommand status_subcommand = {
    .name = "status",
    .summary = "show how a running process's heap and collector are doing",
    .description =
        "Asks a process that has the option listen, and its descendants, without stopping them.\n",
    .files = "[OPTIONS] PID",
    .file_count = 1,
    .flags = {
        [FLAG_WATCH] = { "watch", NULL, "redraw, with a chart of the heap, until the process ends", 'w' },
        [FLAG_INTERVAL] = { "interval", "TIME", "how often to redraw (1s)", 0 },
        [FLAG_JSON] = { "json", NULL, "print the keys of the statistics file", 0 },
        [FLAG_PROMETHEUS] = { "prometheus", NULL, "print metrics in Prometheus's text format", 0 },
        [FLAG_OUTPUT] = { "output", "FILE", "replace this file in one step, and print nothing", 'o' },
        [FLAG_ALONE] = { "alone", NULL, "leave out the descendants", 0 },
    },
    .run = run,
};
