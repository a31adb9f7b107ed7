#include "audit/audit_family.h"

#include "support/support.h"
#include "support/text.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* In milliseconds. */
enum { STEP = 20, NOTICE_DELAY = 500, PATIENCE = 3000 };

enum { MOST_NAMED = 5 };

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

static bool is_due(uint64_t *time)
{
    bool has_come = *time && now() >= *time;
    if (has_come)
        *time = 0;
    return has_come;
}

static bool has_children(void)
{
    return waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void remove_all(struct processes *processes, struct processes unwanted)
{
    size_t kept = 0;
    for (size_t index = 0; index < processes->count; index++)
        if (!processes_contain(unwanted, processes->items[index]))
            processes->items[kept++] = processes->items[index];
    processes->count = kept;
}

static struct processes descendants(void)
{
    return has_children() ? process_descendants(getpid()) : (struct processes){ 0 };
}

/* A stranger, such as the tee of a shell's `2> >(tee log)`, may be waiting for the command. */
struct processes family_running(const struct family *family)
{
    struct processes running = descendants();
    remove_all(&running, family->strangers);
    for (size_t index = 0; index < family->strangers.count; index++) {
        struct processes theirs = process_descendants(family->strangers.items[index]);
        remove_all(&running, theirs);
        free(theirs.items);
    }
    return running;
}

struct family family_start(char **program, struct segment segment)
{
    struct family family = { program[0], segment, .strangers = descendants() };
    family.launch = launch_begin(program);
    segment_note_first_process(segment, family.launch.process);
    return family;
}

char *family_name_of(pid_t process)
{
    char name[32] = "";
    char *path = text_format("/proc/%d/comm", process);
    FILE *file = fopen(path, "re");
    if (file) {
        name[fgets(name, sizeof name, file) ? strcspn(name, "\n") : 0] = '\0';
        fclose(file);
    }
    free(path);
    return text_format("%s", name);
}

static void say_what_is_awaited(const struct family *family)
{
    struct processes running = family_running(family);
    if (running.count)
        text_print(stderr,
                   "besom audit: %s has ended; waiting for %zu process%s that it left. "
                   "Interrupt to stop there.\n",
                   family->program, running.count, plural(running.count, "es"));
    for (size_t index = 0; index < size_min(running.count, MOST_NAMED); index++) {
        char *name = family_name_of(running.items[index]);
        text_print(stderr, "  process %d (%s)\n", running.items[index], name);
        free(name);
    }
    free(running.items);
}

/* The terminal has signalled the command's own process group already. */
static void stop_survivors(struct family *family, int number, bool is_from_terminal)
{
    struct processes running = family_running(family);
    for (size_t index = 0; index < running.count; index++)
        if (!is_from_terminal || getpgid(running.items[index]) != getpgrp())
            kill(running.items[index], number);
    free(running.items);
    family->notice_due = 0;
    if (!family->patience_end)
        family->patience_end = now() + PATIENCE;
}

static void note_end_of_first(struct family *family, struct outcome outcome)
{
    family->first = outcome;
    family->first_has_ended = true;
    family->notice_due = now() + NOTICE_DELAY;
    family->patience_end = 0;
    if (family->stop_signal)
        stop_survivors(family, family->stop_signal, family->stop_is_from_terminal);
}

static void reap(struct family *family)
{
    for (struct outcome ended; (ended.process = waitpid(-1, &ended.status, WNOHANG)) > 0;) {
        if (WIFSIGNALED(ended.status))
            ARRAY_APPEND(&family->killed, ended);
        if (!family->first_has_ended && ended.process == family->launch.process)
            note_end_of_first(family, ended);
    }
}

/* A list is no snapshot: it can miss a child that is forked while it is made, as its parent ends.
 * So it decides only beside strangers, and only twice over. */
static bool all_have_ended(const struct family *family)
{
    if (!family->first_has_ended || !has_children())
        return family->first_has_ended;
    bool is_empty = family->strangers.count;
    for (int pass = 0; is_empty && pass < 2; pass++) {
        struct processes running = family_running(family);
        is_empty = !running.count;
        free(running.items);
    }
    return is_empty;
}

static bool is_request_to_stop(int number)
{
    return number == SIGINT || number == SIGTERM;
}

/* With the first process gone, nobody else will decide what they mean. */
static bool would_end_command(int number)
{
    struct sigaction action;
    return (number == SIGHUP || number == SIGQUIT) && sigaction(number, NULL, &action) == 0 &&
           action.sa_handler != SIG_IGN;
}

/* A daemon may signal its parent to say that it is ready, and that is the command by now. */
static bool is_from_descendant(const struct family *family, const siginfo_t *received)
{
    struct processes running = family_running(family);
    bool is_theirs = received->si_code <= SI_USER && processes_contain(running, received->si_pid);
    free(running.items);
    return is_theirs;
}

static void take_signal(struct family *family, const siginfo_t *received)
{
    int number = received->si_signo;
    bool is_from_terminal = received->si_code == SI_KERNEL;
    /* A failed write of the command's own raises one. */
    if (received->si_code == SI_USER && received->si_pid == getpid())
        return;
    if (family->first_has_ended) {
        if ((is_request_to_stop(number) || would_end_command(number)) &&
            !is_from_descendant(family, received))
            stop_survivors(family, number, is_from_terminal && number != SIGHUP);
        return;
    }
    launch_forward(&family->launch, received);
    if (is_request_to_stop(number)) {
        family->stop_signal = number;
        family->stop_is_from_terminal = is_from_terminal;
        if (!family->patience_end)
            family->patience_end = now() + PATIENCE;
    }
}

static void wait_a_step(struct family *family)
{
    siginfo_t received;
    const struct timespec step = { .tv_nsec = STEP * 1000000L };
    if (sigtimedwait(&family->launch.signals, &received, &step) > 0)
        take_signal(family, &received);
    segment_admit_next_user(family->segment);
    reap(family);
    if (is_due(&family->notice_due))
        say_what_is_awaited(family);
}

bool family_wait(struct family *family)
{
    while (!all_have_ended(family) && !is_due(&family->patience_end))
        wait_a_step(family);
    if (family->first_has_ended)
        launch_end(&family->launch);
    else if (family->stop_signal == SIGINT)
        family->stop_signal = 0; /* to a program that lives on, it meant something else */
    return !family->first_has_ended;
}

int family_fatal_signal(const struct family *family, pid_t process)
{
    for (size_t index = family->killed.count; index-- > 0;)
        if (family->killed.items[index].process == process)
            return WTERMSIG(family->killed.items[index].status);
    return 0;
}

void family_free(struct family *family)
{
    free(family->strangers.items);
    free(family->killed.items);
}
