#include "leaks/leak_run.h"

#include "launch/inspect.h"
#include "leaks/leak_mailbox.h"
#include "snapshot/processes.h"
#include "support/progress.h"
#include "support/support.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Processes that were told to end along with the program get this long to do so. */
enum { GRACE_STEPS = 25, GRACE_STEP_MS = 20 };

struct gathering {
    struct leak_report *report;
    const char *keep; /* where the user's own snapshot option wants copies, or NULL */
    struct processes kept;
    struct outcome outcome;
    const struct member *first;
    struct processes survivors;
    bool is_complete;
};

/* A pool inside one block of malloc's, or in a mapping, hides the leaks of its objects. */
static void turn_off_pools(void)
{
    static const char *const settings[][2] = {
        { "G_SLICE", "always-malloc" },
        { "G_DEBUG", "gc-friendly" },
        { "PYTHONMALLOC", "malloc" },
        { "GLIBCXX_FORCE_NEW", "1" },
        { "USE_ZEND_ALLOC", "0" },
        { "NSS_DISABLE_ARENA_FREE_LIST", "1" },
        { "WIRESHARK_DEBUG_WMEM_OVERRIDE", "simple" },
    };
    for (size_t index = 0; index < COUNT_OF(settings); index++)
        setenv(settings[index][0], settings[index][1], 0);
}

static bool has_children(void)
{
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return ended == 0;
}

static struct processes find_survivors(void)
{
    for (int step = 0; step < GRACE_STEPS && has_children(); step++)
        sleep_ms(GRACE_STEP_MS);
    return has_children() ? process_descendants(getpid()) : (struct processes){ 0 };
}

/* What outlives the program, such as a daemon that it started, is reported as it is now. */
static struct parcels ask_survivors(struct processes survivors)
{
    struct parcels answers = { 0 };
    for (size_t index = 0; index < survivors.count; index++) {
        struct parcel answer = { 0 };
        process_request_snapshot(survivors.items[index], &answer.contents);
        ARRAY_APPEND(&answers, answer);
    }
    return answers;
}

/* One that has ended meanwhile keeps its own last snapshot. */
static void file_answers(struct roster *roster, struct parcels *answers)
{
    for (struct parcel *answer = answers->items; answer < answers->items + answers->count;
         answer++) {
        struct snapshot_process process;
        struct member *member =
            snapshot_peek(answer->contents.bytes, answer->contents.size, &process)
                ? roster_find(roster, process.id, process.started)
                : NULL;
        if (member && !member->last.contents.size) {
            member->last = *answer;
            member->is_running = true;
            *answer = (struct parcel){ 0 };
        }
    }
    parcels_free(answers);
}

/* Ids repeat in other namespaces, and in a long run. */
static void keep_copy(struct gathering *gathering, const struct member *member,
                      struct file_contents contents)
{
    char path[PATH_MAX];
    if (!options_path_for(gathering->keep, member->id, member != gathering->first, path))
        return;
    char *name = processes_contain(gathering->kept, (pid_t)member->id)
                     ? text_format("%s.%zu", path, gathering->kept.count)
                     : text_format("%s", path);
    ARRAY_APPEND(&gathering->kept, (pid_t)member->id);
    file_write_private(name, contents);
    free(name);
}

static void add_unchecked(struct gathering *gathering, const struct member *member, char *reason)
{
    leak_report_add_unchecked(gathering->report, member->id, member->program, reason);
    gathering->is_complete &= member != gathering->first;
    free(reason);
}

/* False, once the process has been named as unchecked, if its snapshot cannot be read. */
static bool add_last_snapshot(struct gathering *gathering, struct member *member)
{
    progress_step("reading the snapshot of process %u", member->id);
    struct file_contents contents = parcel_open(&member->last);
    struct snapshot snapshot;
    char *problem =
        snapshot_parse(&snapshot, gathering->report->names, contents.bytes, contents.size);
    if (!problem && gathering->keep)
        keep_copy(gathering, member, contents);
    parcel_free(&member->last);
    if (problem) {
        add_unchecked(gathering, member, text_format("its snapshot %s", problem));
        gathering->is_complete = false;
    } else {
        snapshot_analyse(&snapshot);
        snapshot.is_running = member->is_running;
        leak_report_add(gathering->report, &snapshot);
    }
    snapshot_free(&snapshot);
    free(problem);
    return !problem;
}

static void add_errors(struct leak_report *report, struct parcels *errors)
{
    for (size_t index = 0; index < errors->count; index++) {
        struct file_contents contents = parcel_open(&errors->items[index]);
        struct snapshot snapshot;
        char *problem = snapshot_parse(&snapshot, report->names, contents.bytes, contents.size);
        if (!problem)
            heap_errors_add(&report->heap_errors, &snapshot);
        if (!problem && report->inspect)
            report->inspect(&snapshot, report->inspector);
        snapshot_free(&snapshot);
        free(problem);
    }
}

/* What the file says comes first: a right environment would not have helped. */
static char *why_unchecked(const struct gathering *gathering, const struct member *member)
{
    char *obstacle = member->started ? NULL : inspect_obstacle(member->program);
    int status = gathering->outcome.status;
    if (obstacle)
        return obstacle;
    if (member->excuse && member->excuse[0])
        return text_format("%s", member->excuse);
    if (member == gathering->first && WIFSIGNALED(status))
        return text_format("it died of signal %d (%s) before it could report", WTERMSIG(status),
                           strsignal(WTERMSIG(status)));
    if (!member->started)
        return text_format("Besom never reported from it: it was killed at once, or could not "
                           "reach the library or the command");
    if (processes_contain(gathering->survivors, (pid_t)member->id))
        return text_format("it is still running, and did not answer");
    return text_format("it was killed, or ended or lost touch in a way that Besom cannot follow");
}

/* A last snapshot repeats the errors that were sent as they happened. */
static void add_member(struct gathering *gathering, struct member *member)
{
    bool has_snapshot = member->last.contents.size;
    if (!(has_snapshot && add_last_snapshot(gathering, member)) || member->is_settled)
        add_errors(gathering->report, &member->errors);
    if (member_is_last(member) && member->blindness)
        add_unchecked(gathering, member, text_format("%s", member->blindness));
    else if (member_is_last(member) && !has_snapshot)
        add_unchecked(gathering, member, why_unchecked(gathering, member));
}

static void add_members(struct gathering *gathering, struct roster *roster, const char *program)
{
    struct member *first = roster_settle(roster, gathering->outcome.process, program);
    gathering->first = first;
    add_member(gathering, first);
    for (size_t index = 0; index < roster->count; index++)
        if (roster->items[index] != first)
            add_member(gathering, roster->items[index]);
}

/* Under another `besom leaks`, the option names that one's pipe. */
static const char *where_to_keep(const char *option)
{
    return option[0] && strcmp(basename(option), LEAK_PIPE_NAME) != 0 ? option : NULL;
}

struct leak_run leak_run(struct leak_report *report, const struct arguments *arguments)
{
    struct mailbox mailbox;
    char *directory = mailbox_open(&mailbox, report);
    arguments_export_file("snapshot", directory, LEAK_PIPE_NAME);
    free(directory);
    turn_off_pools();
    struct gathering gathering = { .report = report,
                                   .keep = where_to_keep(arguments->options.snapshot),
                                   .outcome = launch_for_leaks(arguments->program),
                                   .is_complete = true };
    /* Only now, or the program would inherit it. A file that grows too large gets a message. */
    signal(SIGXFSZ, SIG_IGN);
    gathering.survivors = find_survivors();
    struct parcels answers = ask_survivors(gathering.survivors);
    mailbox_close(&mailbox);
    file_answers(&mailbox.roster, &answers);
    add_members(&gathering, &mailbox.roster, arguments->program[0]);
    if (mailbox.is_damaged)
        leak_report_add_unchecked(report, 0, "any later process",
                                  "something has written over the pipe to the command");
    roster_free(&mailbox.roster);
    free(gathering.survivors.items);
    free(gathering.kept.items);
    scratch_remove();
    return (struct leak_run){ gathering.outcome, gathering.is_complete && !mailbox.is_damaged };
}
