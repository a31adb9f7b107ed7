/* works_in_processes plain|hide STEP...
 * Takes the steps in turn. The step `work` builds a list and frees it: with plain links, or with
 * links that the collector cannot see. Each step that starts a program runs /bin/true, or $PROGRAM.
 */
#include "cases/inline_call.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NODES = 1000, NOBODY = 65534 };

static uintptr_t disguise;
static char *program[] = { "/bin/true", NULL };
static void *volatile latest;
static pthread_t obstructor;
static _Atomic int is_obstructing;

static void require(int is_true)
{
    if (!is_true)
        abort();
}

static void work(void)
{
    uintptr_t list = disguise;
    for (int count = 0; count < NODES; count++) {
        uintptr_t *node = malloc(48);
        *node = list;
        list = (uintptr_t)node ^ disguise;
    }
    while (list != disguise) {
        uintptr_t *node = (uintptr_t *)(list ^ disguise);
        list = *node;
        free(node);
    }
}

static void allocate(void)
{
    latest = malloc(10);
}

static void *allocate_for_ever(void *unused)
{
    for (;;)
        free(malloc(10));
    return unused;
}

static void spin(void)
{
    allocate_for_ever(NULL);
}

static void spin_in_threads(void)
{
    for (int count = 0; count < 2; count++)
        require(pthread_create(&(pthread_t){ 0 }, NULL, allocate_for_ever, NULL) == 0);
}

/* The child takes the remaining steps, and the parent exits 0 however that ends. */
static void continue_in(pid_t child)
{
    if (child && wait(NULL) == child)
        exit(0);
}

static void call_fork(void)
{
    continue_in(fork());
}

static void call_bare_fork(void)
{
    continue_in((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

static void call_daemon(void)
{
    require(daemon(1, 1) == 0);
}

static void call_sleep(void)
{
    sleep(1);
}

static void call_pause(void)
{
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    for (;;)
        pause();
}

static void ignore_requests(void)
{
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
}

static void call_exit(void)
{
    _exit(0);
}

static void exit_from_handler(int number)
{
    _exit(0);
}

static void call_quick_exit(void)
{
    quick_exit(0);
}

static void exit_last_thread(void)
{
    syscall(SYS_exit, 0);
}

static void exit_inline(void)
{
    inline_call(SYS_exit_group, 0, NULL, NULL, 0);
}

static void exit_at_alarm(void)
{
    signal(SIGALRM, exit_from_handler);
    ualarm(20000, 0);
}

static void raise_kill(void)
{
    raise(SIGKILL);
}

static void raise_term(void)
{
    raise(SIGTERM);
}

static void signal_parent(void)
{
    kill(getppid(), SIGTERM);
}

static void do_nothing(int number)
{
}

static void handle_hangup(void)
{
    signal(SIGHUP, do_nothing);
}

static void raise_hangup(void)
{
    syscall(SYS_kill, syscall(SYS_getpid), SIGHUP);
}

static void raise_pipe(void)
{
    signal(SIGPIPE, SIG_DFL);
    raise(SIGPIPE);
}

static void close_all(void)
{
    closefrom(0);
}

static void drop_privileges(void)
{
    require(setuid(NOBODY) == 0);
}

static void change_root(void)
{
    require(chroot(".") == 0);
}

static void forbid_files(void)
{
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }) == 0);
}

static void lose_descriptors(void)
{
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 }) == 0);
}

/* No pause can stop a thread that runs with every signal blocked behind libc's back. */
static void *obstruct(void *unused)
{
    static const uint64_t all = UINT64_MAX;
    inline_call(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    for (is_obstructing = 1; is_obstructing;)
        sched_yield();
    return unused;
}

static void start_obstructing(void)
{
    require(pthread_create(&obstructor, NULL, obstruct, NULL) == 0);
    while (!is_obstructing)
        sched_yield();
}

static void stop_obstructing(void)
{
    is_obstructing = 0;
    pthread_join(obstructor, NULL);
}

static void install(struct sock_filter *code, unsigned short length)
{
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ length, code }) == 0);
}

static void forbid(unsigned number)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    install(code, sizeof code / sizeof *code);
}

static void forbid_geteuid(void)
{
    forbid(SYS_geteuid);
}

static void forbid_shmat(void)
{
    forbid(SYS_shmat);
}

/* It allows what malloc needs, a signal, and the way out. */
static void install_filter(void)
{
#define ALLOW(number)                                    \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (number), 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        ALLOW(SYS_mmap),
        ALLOW(SYS_mprotect),
        ALLOW(SYS_madvise),
        ALLOW(SYS_futex),
        ALLOW(SYS_rt_sigprocmask),
        ALLOW(SYS_write),
        ALLOW(SYS_getpid),
        ALLOW(SYS_kill),
        ALLOW(SYS_rt_sigreturn),
        ALLOW(SYS_exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    install(code, sizeof code / sizeof *code);
}

static void set_up_ring(void)
{
    long ring = syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){ 0 });
    if (ring < 0)
        exit(77);
    close((int)ring);
}

/* As liburing does. */
static void set_up_ring_inline(void)
{
    static struct io_uring_params parameters;
    long ring = inline_call(SYS_io_uring_setup, 4, &parameters, NULL, 0);
    if (ring < 0)
        exit(77);
    require(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, (int)ring, 0) != MAP_FAILED);
}

static void clear_environment(void)
{
    clearenv();
}

static void clear_preload(void)
{
    unsetenv("LD_PRELOAD");
}

static void call_execv(void)
{
    execv(program[0], program);
}

static void call_execl(void)
{
    execl(program[0], program[0], NULL);
}

static void call_fexecve(void)
{
    fexecve(open(program[0], O_RDONLY), program, environ ? environ : program + 1);
}

static void call_execve_by_number(void)
{
    syscall(SYS_execve, program[0], program, environ);
}

static void exec_bad_addresses(void)
{
    require(syscall(SYS_execve, 8, program, 8) == -1);
}

static void call_vfork(void)
{
    if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        execv(program[0], program);
        _exit(127);
    }
    wait(NULL);
}

static void call_posix_spawn(void)
{
    if (posix_spawn(NULL, program[0], NULL, NULL, program, environ) == 0)
        wait(NULL);
}

static void call_system(void)
{
    require(system(program[0]) != -1); /* NOLINT(cert-env33-c) */
}

static void call_popen(void)
{
    pclose(popen(program[0], "r")); /* NOLINT(cert-env33-c) */
}

static const struct step {
    const char *name;
    void (*take)(void);
} steps[] = {
    { "work", work },
    { "allocate", allocate },
    { "spin", spin },
    { "threads", spin_in_threads },
    { "fork", call_fork },
    { "bare_fork", call_bare_fork },
    { "daemon", call_daemon },
    { "sleep", call_sleep },
    { "pause", call_pause },
    { "ignore", ignore_requests },
    { "_exit", call_exit },
    { "quick_exit", call_quick_exit },
    { "thread_exit", exit_last_thread },
    { "inline_exit", exit_inline },
    { "exit_at_alarm", exit_at_alarm },
    { "sigkill", raise_kill },
    { "sigterm", raise_term },
    { "sigpipe", raise_pipe },
    { "signal_parent", signal_parent },
    { "handle_sighup", handle_hangup },
    { "sighup", raise_hangup },
    { "close", close_all },
    { "setuid", drop_privileges },
    { "chroot", change_root },
    { "no_files", forbid_files },
    { "no_descriptors", lose_descriptors },
    { "obstruct", start_obstructing },
    { "give_way", stop_obstructing },
    { "no_geteuid", forbid_geteuid },
    { "no_shmat", forbid_shmat },
    { "seccomp", install_filter },
    { "io_uring", set_up_ring },
    { "inline_io_uring", set_up_ring_inline },
    { "clearenv", clear_environment },
    { "no_preload", clear_preload },
    { "execv", call_execv },
    { "execl", call_execl },
    { "fexecve", call_fexecve },
    { "syscall_execve", call_execve_by_number },
    { "bad_execve", exec_bad_addresses },
    { "vfork", call_vfork },
    { "posix_spawn", call_posix_spawn },
    { "system", call_system },
    { "popen", call_popen },
};

static void take_step(const char *name)
{
    for (size_t index = 0; index < sizeof steps / sizeof *steps; index++) {
        if (strcmp(name, steps[index].name) == 0) {
            steps[index].take();
            return;
        }
    }
    abort();
}

int main(int argc, char **argv)
{
    disguise = strcmp(argv[1], "hide") == 0 ? UINTPTR_MAX : 0;
    if (getenv("PROGRAM"))
        program[0] = getenv("PROGRAM");
    for (int index = 2; index < argc; index++)
        take_step(argv[index]);
    return 0;
}
