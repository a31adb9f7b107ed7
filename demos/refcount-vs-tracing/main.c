/* Runs four workloads under reference counting and under tracing, and compares what they leak and
 * cost. Start reading at object.h, which has the strategies, and at workloads.c. */
#include "report.h"
#include "trial.h"
#include "workloads.h"

#include "support/files.h"
#include "support/support.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* How this program tells a copy of itself to run one trial. */
#define TRIAL_FLAG "--internal-trial"

static const char usage[] =
    "Usage: refcount-vs-tracing [--json] [--html FILE] [WORKLOAD ...]\n"
    "Compares reference counting with tracing: leaks, memory, time and stalls.\n"
    "\n"
    "  --json       print the results as JSON in place of the table\n"
    "  --html FILE  also write a page that charts memory over time\n"
    "  WORKLOAD     tree, parent-tree, ring or closures; all four by default\n";

static const struct workload {
    const char *name;
    long (*run)(void);
} workloads[] = {
    { "tree", tree_workload },
    { "parent-tree", parent_tree_workload },
    { "ring", ring_workload },
    { "closures", closures_workload },
};

static const char *const strategy_names[STRATEGY_COUNT] = {
    [REFCOUNT] = "refcount",
    [REFCOUNT_CYCLES] = "refcount-cycles",
    [TRACING] = "tracing",
    [GENERATIONAL] = "generational",
};

static const struct workload *workload_named(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(workloads); index++) {
        if (strcmp(name, workloads[index].name) == 0)
            return &workloads[index];
    }
    FAIL("no workload is called '%s'; try tree, parent-tree, ring or closures", name);
}

static enum strategy strategy_named(const char *name)
{
    for (enum strategy each = 0; each < STRATEGY_COUNT; each++) {
        if (strcmp(name, strategy_names[each]) == 0)
            return each;
    }
    FAIL("no strategy is called '%s'", name);
}

/* Besom reads its options as a program starts, so a fork alone would not do. */
static _Noreturn void become_trial(const char *workload, enum strategy chosen, int output)
{
    const char *options = getenv("BESOM_OPTIONS");
    if (chosen == TRACING)
        setenv("BESOM_OPTIONS", text_format("%s:young=off", options ? options : ""), true);
    dup2(output, STDOUT_FILENO);
    execl("/proc/self/exe", "refcount-vs-tracing", TRIAL_FLAG, workload, strategy_names[chosen],
          NULL);
    FAIL_WITH_ERRNO("cannot start a trial");
}

static json_t *run_trial_in_child(const char *workload, enum strategy chosen)
{
    int ends[2];
    pid_t child;
    if (pipe(ends) != 0 || (child = fork()) < 0)
        FAIL_WITH_ERRNO("cannot start a trial");
    if (child == 0)
        become_trial(workload, chosen, ends[1]);
    close(ends[1]);
    FILE *output = must_have(fdopen(ends[0], "r"));
    json_t *figures = json_loadf(output, 0, NULL);
    fclose(output);
    waitpid(child, NULL, 0);
    if (!figures)
        FAIL("%s did not finish under %s", workload, strategy_names[chosen]);

    json_t *result =
        json_pack("{ss, ss}", "workload", workload, "strategy", strategy_names[chosen]);
    json_object_update_new(result, figures);
    return result;
}

/* A strategy that freed a live object would be fast and leak nothing, so answers must agree. */
static void compare_strategies(const char *workload, json_t *results)
{
    json_t *expected = NULL;
    for (enum strategy each = 0; each < STRATEGY_COUNT; each++) {
        json_t *result = run_trial_in_child(workload, each);
        json_t *checksum = json_object_get(result, "checksum");
        if (expected && !json_equal(checksum, expected))
            FAIL("%s gave a different answer under %s", workload, strategy_names[each]);
        expected = checksum;
        json_array_append_new(results, result);
    }
}

struct request {
    bool json;
    const char *page;
    bool wanted[COUNT_OF(workloads)];
};

static struct request read_arguments(int count, char **arguments)
{
    static const struct option flags[] = {
        { "json", no_argument, NULL, 'j' },
        { "html", required_argument, NULL, 'p' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    struct request request = { 0 };
    for (int flag; (flag = getopt_long(count, arguments, "h", flags, NULL)) != -1;) {
        if (flag == 'j') {
            request.json = true;
        } else if (flag == 'p') {
            file_require_writable(request.page = optarg);
        } else {
            fputs(usage, flag == 'h' ? stdout : stderr);
            exit(flag == 'h' ? EXIT_SUCCESS : EXIT_OWN_ERROR);
        }
    }
    memset(request.wanted, optind == count, sizeof request.wanted);
    for (int index = optind; index < count; index++)
        request.wanted[workload_named(arguments[index]) - workloads] = true;
    return request;
}

int main(int count, char **arguments)
{
    if (count == 4 && strcmp(arguments[1], TRIAL_FLAG) == 0) {
        json_t *figures =
            trial_run(workload_named(arguments[2])->run, strategy_named(arguments[3]));
        return json_dumpf(figures, stdout, JSON_COMPACT) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }

    struct request request = read_arguments(count, arguments);
    json_t *results = json_array();
    for (size_t index = 0; index < COUNT_OF(workloads); index++) {
        if (request.wanted[index])
            compare_strategies(workloads[index].name, results);
    }
    if (request.json)
        report_print_json(results);
    else
        report_print_table(results);
    if (request.page)
        report_write_page(results, request.page);
    json_decref(results);
    if (fflush(stdout) != 0)
        FAIL_WITH_ERRNO("cannot write the results");
    return EXIT_SUCCESS;
}
