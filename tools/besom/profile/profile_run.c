#include "profile/profile_run.h"

#include "profile/profile_absentees.h"
#include "profile/profile_reader.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/support.h"
#include "support/units.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The library names a file "PIPE.ID", or "PIPE.ID-TURN" for a later program with that id. */
struct stored_file {
    pid_t process;
    unsigned turn;
    char *path;
};

struct stored_files {
    struct stored_file *items;
    size_t count;
};

struct gathering {
    struct profile_report *report;
    const char *only;
    const char *keep; /* where the user's own profile option wants copies */
    struct profile_run run;
    uint64_t ended; /* when the first process did */
};

/* Process ids rise, and then wrap, so this puts parents first. */
static int compare_age(const void *left, const void *right, void *first_process)
{
    const struct stored_file *first = left;
    const struct stored_file *second = right;
    int order = COMPARE((unsigned)(first->process - *(pid_t *)first_process),
                        (unsigned)(second->process - *(pid_t *)first_process));
    return order ? order : COMPARE(first->turn, second->turn);
}

static struct stored_files list_files(const char *folder, pid_t first_process)
{
    DIR *directory = opendir(folder);
    if (!directory)
        FAIL_WITH_ERRNO("cannot read the profiles in %s", folder);
    struct stored_files files = { 0 };
    for (struct dirent *entry; (entry = readdir(directory));) {
        struct stat status;
        if (strncmp(entry->d_name, LEAK_PIPE_NAME ".", sizeof LEAK_PIPE_NAME) != 0 ||
            fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        char *suffix;
        pid_t process =
            (pid_t)(strtoul(entry->d_name + sizeof LEAK_PIPE_NAME, &suffix, 10) & INT_MAX);
        unsigned turn = *suffix ? (unsigned)strtoul(suffix + 1, NULL, 10) : 1;
        ARRAY_APPEND(&files, (struct stored_file){ process, turn,
                                                   text_format("%s/%s", folder, entry->d_name) });
    }
    closedir(directory);
    if (files.count)
        qsort_r(files.items, files.count, sizeof *files.items, compare_age, &first_process);
    return files;
}

/* One that is killed, or that calls _exit, last read the clock when it last allocated. */
static void extend_to(struct profile_process *process, uint64_t ended)
{
    struct profile_point end = process->timeline.items[process->timeline.count - 1];
    end.time = process->duration = size_max(size_excess(ended, process->started), end.time);
    ARRAY_APPEND(&process->timeline, end);
}

static void add_file(struct gathering *gathering, const struct stored_file *file, bool is_last_turn)
{
    struct profile_report *report = gathering->report;
    progress_step("reading the profile of process %d", file->process);
    struct file_contents contents = file_read(file->path);
    size_t place = report->processes.count;
    char *problem = profile_read(report, contents.bytes, contents.size, gathering->only);
    bool is_child = file->process != gathering->run.outcome.process;
    char copy[PATH_MAX];
    if (problem) {
        profile_report_note(report, text_format("Process %d is left out, because its profile %s.",
                                                file->process, problem));
        gathering->run.is_complete &= is_child;
    } else if (is_last_turn && *gathering->keep &&
               options_path_for(gathering->keep, (unsigned)file->process, is_child, copy)) {
        file_write_private(copy, contents);
    }
    if (is_last_turn && !is_child && place < report->processes.count)
        extend_to(&report->processes.items[place], gathering->ended);
    free(problem);
    free(contents.bytes);
}

static void note_ending(struct profile_report *report, int status)
{
    if (WIFSIGNALED(status))
        profile_report_note(report, text_format("The program died of signal %d (%s).",
                                                WTERMSIG(status), strsignal(WTERMSIG(status))));
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    if (ended == 0)
        profile_report_note(
            report, text_format("Some processes are still running, and count only up to now."));
}

static uint64_t time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 * NANOSECONDS_PER_MS + (uint64_t)now.tv_nsec;
}

struct profile_run profile_run(struct profile_report *report, const struct arguments *arguments,
                               const char *only)
{
    struct mailbox mailbox;
    char *directory = mailbox_open(&mailbox, NULL);
    arguments_export_file("profile", directory, LEAK_PIPE_NAME PROFILE_PIPE_SUFFIX);
    struct outcome outcome = launch_for_leaks(arguments->program);
    struct gathering gathering = {
        report, only, arguments->options.profile, { outcome, true }, time_now()
    };
    note_ending(report, outcome.status);
    mailbox_close(&mailbox);
    gathering.run.is_complete =
        profile_note_absentees(report, &mailbox, outcome.process, arguments->program[0]);
    roster_free(&mailbox.roster);
    struct stored_files files = list_files(directory, outcome.process);
    if (gathering.run.is_complete && (!files.count || files.items[0].process != outcome.process)) {
        profile_report_note(report,
                            text_format("%s was not profiled, so it may have run without Besom.",
                                        arguments->program[0]));
        gathering.run.is_complete = false;
    }
    for (size_t index = 0; index < files.count; index++) {
        const struct stored_file *file = &files.items[index];
        add_file(&gathering, file, index + 1 == files.count || file[1].process != file->process);
        free(file->path);
    }
    free(files.items);
    free(directory);
    scratch_remove();
    return gathering.run;
}
