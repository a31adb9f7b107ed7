#include "leaks/leak_run.h"

#include "snapshot/processes.h"
#include "support/progress.h"
#include "support/support.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Processes that were told to end along with the program get this long to do so. */
enum { GRACE_STEPS = 25, GRACE_STEP_MS = 20 };

struct gathering {
    struct leak_report *report;
    const char *directory;
    const char *keep; /* where the user's own snapshot option wants copies */
    pid_t first_process;
    bool is_complete;
    struct processes abandoned;
};

/* A program that root starts may change its user, and must still be able to write here. Others
 * cannot, since only the program's environment holds the name. */
static char *make_directory(void)
{
    char *directory = text_format("%s/XXXXXX", scratch_directory());
    if (!mkdtemp(directory) || (geteuid() == 0 && (chmod(scratch_directory(), 0711) != 0 ||
                                                   chmod(directory, S_ISVTX | 0733) != 0)))
        FAIL_WITH_ERRNO("cannot make the temporary directory %s", directory);
    return directory;
}

static char *path_of(const struct gathering *gathering, pid_t process)
{
    return text_format("%s/%d", gathering->directory, process);
}

static bool has_children(void)
{
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return ended == 0;
}

/* What outlives the program, such as a daemon that it started, is reported as it is now. */
static void ask_survivors(const struct gathering *gathering)
{
    for (int step = 0; step < GRACE_STEPS && has_children(); step++)
        sleep_ms(GRACE_STEP_MS);
    struct processes survivors =
        has_children() ? process_descendants(getpid()) : (struct processes){ 0 };
    for (size_t index = 0; index < survivors.count; index++) {
        struct file_contents snapshot;
        int error = process_request_snapshot(survivors.items[index], &snapshot);
        char *problem = snapshot_check(snapshot.bytes, snapshot.size);
        char *path = path_of(gathering, survivors.items[index]);
        if (!error && !problem && access(path, F_OK) != 0) {
            warnx("process %d is still running; the report covers its leaks so far",
                  survivors.items[index]);
            file_write_private(path, snapshot);
        }
        free(path);
        free(problem);
        free(snapshot.bytes);
    }
    free(survivors.items);
}

/* Process ids rise, and then wrap, so this puts parents first. */
static int compare_age(const void *left, const void *right, void *first)
{
    return COMPARE((unsigned)(*(const pid_t *)left - *(pid_t *)first),
                   (unsigned)(*(const pid_t *)right - *(pid_t *)first));
}

/* A process makes its partial file as it starts. Returns whether it is all that the process left.
 */
static bool is_abandoned(const struct gathering *gathering, pid_t process, const char *suffix)
{
    char *path = path_of(gathering, process);
    bool result = strcmp(suffix, SNAPSHOT_PARTIAL_SUFFIX) == 0 && access(path, F_OK) != 0;
    free(path);
    return result;
}

static struct processes list_snapshots(struct gathering *gathering)
{
    DIR *directory = opendir(gathering->directory);
    if (!directory)
        FAIL_WITH_ERRNO("cannot read the snapshots in %s", gathering->directory);
    struct processes processes = { 0 };
    for (struct dirent *entry; (entry = readdir(directory));) {
        char *suffix;
        pid_t process = (pid_t)strtol(entry->d_name, &suffix, 10);
        struct stat status;
        if (!*suffix &&
            fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            ARRAY_APPEND(&processes, process);
        if (process != gathering->first_process && is_abandoned(gathering, process, suffix))
            ARRAY_APPEND(&gathering->abandoned, process);
    }
    closedir(directory);
    if (processes.count)
        qsort_r(processes.items, processes.count, sizeof *processes.items, compare_age,
                &gathering->first_process);
    return processes;
}

static void add_process(struct gathering *gathering, pid_t process)
{
    progress_step("reading the snapshot of process %d", process);
    char *path = path_of(gathering, process);
    struct file_contents contents = file_read(path);
    struct snapshot snapshot;
    char *problem =
        snapshot_parse(&snapshot, gathering->report->names, contents.bytes, contents.size);
    char copy[PATH_MAX];
    if (!problem && *gathering->keep &&
        options_path_for(gathering->keep, (unsigned)process, process != gathering->first_process,
                         copy))
        file_write_private(copy, contents);
    free(contents.bytes);
    if (problem) {
        char *reason = text_format("its snapshot %s", problem);
        leak_report_add_unchecked(gathering->report, (uint32_t)process, "", reason);
        free(reason);
        gathering->is_complete = false;
    } else {
        snapshot_analyse(&snapshot);
        leak_report_add(gathering->report, &snapshot);
    }
    snapshot_free(&snapshot);
    free(problem);
    free(path);
}

struct leak_run leak_run(struct leak_report *report, const struct arguments *arguments)
{
    char *directory = make_directory();
    arguments_export_directory("snapshot", directory);
    struct outcome outcome = launch_for_leaks(arguments->program);
    struct gathering gathering = { report,          directory, arguments->options.snapshot,
                                   outcome.process, true,      { 0 } };
    ask_survivors(&gathering);
    struct processes processes = list_snapshots(&gathering);
    if (!processes.count || processes.items[0] != outcome.process) {
        leak_report_add_unchecked(report, (uint32_t)outcome.process, arguments->program[0],
                                  "it was killed, or ran without Besom");
        gathering.is_complete = false;
    }
    for (size_t index = 0; index < processes.count; index++)
        add_process(&gathering, processes.items[index]);
    for (size_t index = 0; index < gathering.abandoned.count; index++)
        leak_report_add_unchecked(report, (uint32_t)gathering.abandoned.items[index], "",
                                  "it was killed, or replaced by a program without Besom");
    free(gathering.abandoned.items);
    free(processes.items);
    free(directory);
    scratch_remove();
    return (struct leak_run){ outcome, gathering.is_complete };
}
