/* Loses 123 bytes, in a place or before an end that a leak report could miss. The first argument
 * says which. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;
static char **arguments;

__attribute__((noinline)) static void lose(void)
{
    /* It stays in a register, and below the stack pointer. */
    void *volatile block = malloc(123);
    sink = block;
    sink = NULL;
}

static void require(int is_true)
{
    if (!is_true)
        _exit(99);
}

static void go_on_in(pid_t child)
{
    if (child)
        exit(waitpid(child, NULL, __WALL) == child ? 0 : 99);
}

static void *idle(void *unused)
{
    for (;;)
        pause();
}

static void start_thread(void)
{
    require(pthread_create(&(pthread_t){ 0 }, NULL, idle, NULL) == 0);
}

static void enter_jail(void)
{
    require(chroot(arguments[0]) == 0 && chdir("/") == 0);
}

static void jailed_worker(void)
{
    go_on_in(fork());
    enter_jail();
    lose();
}

static void jailed_with_threads_as_nobody(void)
{
    start_thread();
    enter_jail();
    require(setuid(65534) == 0);
    lose();
}

static void born_in_jail(void)
{
    enter_jail();
    go_on_in(fork());
    lose();
}

static void new_namespace(void)
{
    require(unshare(CLONE_NEWPID) == 0);
    go_on_in(fork());
    start_thread();
    lose();
}

static int lose_in_clone(void *unused)
{
    lose();
    return 0;
}

static void cloned(void)
{
    static char stack[1 << 16];
    go_on_in(clone(lose_in_clone, stack + sizeof stack, CLONE_NEWPID | SIGCHLD, NULL));
}

static void cloned_behind_libc(void)
{
    go_on_in((pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0));
    lose();
    _Exit(0);
}

static void bare_fork(void)
{
    go_on_in(_Fork());
    lose();
}

static void bare_fork_among_threads(void)
{
    start_thread();
    go_on_in(_Fork());
    lose();
    _exit(0);
}

static void becomes_daemon(void)
{
    lose();
    require(daemon(1, 1) == 0);
}

static void exit_inline(void)
{
    lose();
#if defined(__x86_64__)
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(5) : "rcx", "r11", "memory");
#elif defined(__aarch64__)
    __asm__ volatile("mov x0, 5; mov x8, %0; svc 0" : : "i"(SYS_exit_group) : "memory");
#endif
}

static void without_descriptors(void)
{
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 20, 20 }) == 0);
    while (open("/", O_RDONLY) >= 0)
        continue;
    lose();
}

static void raises(void)
{
    lose();
    raise(atoi(arguments[0]));
}

static void faults(void)
{
    static const char constant = 0;
    lose();
    *(volatile char *)&constant = 1;
    _exit(99);
}

static void *fault_in_thread(void *unused)
{
    faults();
    return NULL;
}

static void faults_in_thread(void)
{
    require(pthread_create(&(pthread_t){ 0 }, NULL, fault_in_thread, NULL) == 0);
    idle(NULL);
}

static void aborts(void)
{
    lose();
    abort();
}

static int descend(const volatile char *outer)
{
    volatile char frame[256] = { 0 };
    return *outer ? 0 : descend(frame) + frame[1];
}

static void overflows_stack(void)
{
    lose();
    require(setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 }) == 0);
    exit(descend(""));
}

static void writes_to_closed_pipe(void)
{
    int ends[2];
    lose();
    require(pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "x", 1) == 1);
}

static void outgrows_file(void)
{
    lose();
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }) == 0);
    require(write(fileno(tmpfile()), "x", 1) == 1);
}

static void enters_strict_mode(void)
{
    lose();
    require(prctl(PR_SET_SECCOMP, 1) == 0);
    syscall(SYS_exit, 0);
}

static void uses_arena(void)
{
    const size_t size = 8 << 20;
    sink = memset(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, size);
    sink = malloc(strtoul(arguments[0], NULL, 10));
}

static void spawns(void)
{
    pid_t child;
    if (posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) == 0)
        go_on_in(child);
}

static void spawns_in_namespace(void)
{
    require(unshare(CLONE_NEWPID) == 0);
    spawns();
}

static void uses_shell(void)
{
    require(system(arguments[0]) != -1);
}

static void nothing(void)
{
}

#define WAY(name)   \
    {               \
#name, name \
    }

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*take)(void);
    } ways[] = {
        WAY(jailed_worker),
        WAY(jailed_with_threads_as_nobody),
        WAY(born_in_jail),
        WAY(new_namespace),
        WAY(cloned),
        WAY(cloned_behind_libc),
        WAY(bare_fork),
        WAY(bare_fork_among_threads),
        WAY(becomes_daemon),
        WAY(exit_inline),
        WAY(without_descriptors),
        WAY(raises),
        WAY(faults),
        WAY(faults_in_thread),
        WAY(aborts),
        WAY(overflows_stack),
        WAY(writes_to_closed_pipe),
        WAY(outgrows_file),
        WAY(enters_strict_mode),
        WAY(uses_arena),
        WAY(spawns),
        WAY(spawns_in_namespace),
        WAY(uses_shell),
        WAY(lose),
        WAY(nothing),
    };
    arguments = words + 2;
    for (size_t index = 0; count > 1 && index < sizeof ways / sizeof *ways; index++)
        if (strcmp(words[1], ways[index].name) == 0)
            return ways[index].take(), 0;
    return 99;
}
