#include "launch/launch.h"

#include "base/options.h"
#include "launch/inspect.h"
#include "launch/preload.h"
#include "support/files.h"
#include "support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void prepare_environment(const char *name)
{
    if (inspect_program(name))
        preload_library();
    preload_libgc_layer(name);
}

/* Returns only an error number. */
static int execute(char **program)
{
    char process[16];
    snprintf(process, sizeof process, "%d", getpid());
    setenv(OPTIONS_FIRST_PROCESS_VARIABLE, process, 1);
    execvp(program[0], program);
    return errno;
}

__attribute__((noreturn)) static void fail_to_start(const char *name, int error)
{
    errno = error;
    err(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s", name);
}

void launch_in_place(char **program)
{
    prepare_environment(program[0]);
    fail_to_start(program[0], execute(program));
}

/* The terminal signals the whole process group, so the program has those already. Only a hangup
 * goes to the session's leader alone. */
void launch_forward(const struct launch *launch, const siginfo_t *received)
{
    if (received->si_code == SI_KERNEL
            ? received->si_signo == SIGHUP && getsid(0) == getpid()
            : received->si_code <= SI_USER && received->si_pid != launch->process)
        kill(launch->process, received->si_signo);
}

static int forward_signals_until_exit(const struct launch *launch)
{
    int status = 0;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) != launch->process && ended >= 0;) {
        siginfo_t received;
        if (!ended && sigwaitinfo(&launch->signals, &received) > 0)
            launch_forward(launch, &received);
    }
    return status;
}

/* The child gets back the signal state that the command was started with. */
static pid_t start_child(char **program, const sigset_t *mask, sighandler_t on_child)
{
    int failure[2];
    pid_t child;
    if (pipe2(failure, O_CLOEXEC) != 0 || (child = fork()) < 0)
        FAIL_WITH_ERRNO("cannot start a process");
    int error;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be forwarded */
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, mask, NULL);
        error = execute(program);
        _exit(write(failure[1], &error, sizeof error) < 0 ? EXIT_OWN_ERROR : EXIT_CANNOT_RUN);
    }
    close(failure[1]);
    if (read(failure[0], &error, sizeof error) == sizeof error)
        fail_to_start(program[0], error);
    close(failure[0]);
    return child;
}

static struct launch start(char **program)
{
    /* Job control must stop the command too, or the shell would go on waiting for it. */
    struct launch launch;
    sigfillset(&launch.signals);
    sigdelset(&launch.signals, SIGTSTP);
    sigdelset(&launch.signals, SIGTTIN);
    sigdelset(&launch.signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &launch.signals, &launch.original_mask);
    launch.process = start_child(program, &launch.original_mask, signal(SIGCHLD, SIG_DFL));
    return launch;
}

struct launch launch_begin(char **program)
{
    prepare_environment(program[0]);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return start(program);
}

void launch_end(const struct launch *launch)
{
    /* A signal that ended the program may be pending here too, and must not cost the report. */
    while (sigtimedwait(&launch->signals, NULL, &(struct timespec){ 0 }) > 0)
        continue;
    files_clean_up_on_signals();
    sigprocmask(SIG_SETMASK, &launch->original_mask, NULL);
}

static struct outcome run_as_child(char **program)
{
    struct launch launch = start(program);
    int status = forward_signals_until_exit(&launch);
    launch_end(&launch);
    return (struct outcome){ launch.process, status };
}

struct outcome launch_and_wait(char **program)
{
    prepare_environment(program[0]);
    return run_as_child(program);
}

struct outcome launch_for_leaks(char **program)
{
    if (inspect_program(program[0]))
        preload_library();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return run_as_child(program);
}

int launch_mirror(struct outcome outcome)
{
    if (WIFEXITED(outcome.status))
        return WEXITSTATUS(outcome.status);
    int number = WTERMSIG(outcome.status);
    scratch_remove();
    prctl(PR_SET_DUMPABLE, 0); /* the program's core file is the one worth having */
    signal(number, SIG_DFL);
    raise(number);
    return 128 + number;
}
