/* Carries out one order for each line of its input, such as "keep 64", and answers each with a
 * line. Between orders it sleeps in read, or after "tick" wakes every so often. Sizes are in MiB.
 */
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAYLOAD_BYTES = 1000, NODES_PER_MIB = 1024, CHAINS = 256 };

struct node {
    struct node *next;
    unsigned char payload[PAYLOAD_BYTES];
};

/* Many short chains, so that one stale word cannot keep much. */
static struct node *volatile kept[CHAINS], *volatile doomed[CHAINS];
static long tick_ms = -1, tick_bytes;
static volatile sig_atomic_t is_interrupted;

__attribute__((noinline)) static long extend(struct node *volatile *chains, long mebibytes)
{
    for (long index = 0; index < mebibytes * NODES_PER_MIB; index++) {
        long chain = index * CHAINS / (mebibytes * NODES_PER_MIB);
        struct node *node = malloc(sizeof *node);
        memset(node->payload, (int)chain, PAYLOAD_BYTES);
        node->next = chains[chain];
        chains[chain] = node;
    }
    return 0;
}

static long keep(long mebibytes)
{
    return extend(kept, mebibytes);
}

/* All of it is live until the end, so no collection meanwhile can take any. */
static long burst(long mebibytes)
{
    extend(doomed, mebibytes);
    for (int chain = 0; chain < CHAINS; chain++)
        doomed[chain] = NULL;
    return 0;
}

/* Loses all but one in so many of the blocks that it keeps. */
static long thin_out(long spacing)
{
    for (int chain = 0; chain < CHAINS; chain++)
        for (struct node *node = kept[chain]; node; node = node->next)
            for (long lost = 1; lost < spacing && node->next; lost++)
                node->next = node->next->next;
    return 0;
}

static long leak(long mebibytes)
{
    while (mebibytes--)
        burst(1);
    return 0;
}

/* Answers with the size of what is kept and unharmed. */
static long check(long unused)
{
    long count = 0;
    for (int chain = 0; chain < CHAINS; chain++)
        for (const struct node *node = kept[chain]; node; node = node->next)
            count += node->payload[0] == chain && node->payload[PAYLOAD_BYTES - 1] == chain;
    return count / NODES_PER_MIB;
}

static long trim(long unused)
{
    return malloc_trim(0);
}

static long tick(long milliseconds)
{
    return tick_ms = milliseconds;
}

static long allocate_in_ticks(long bytes)
{
    return tick_bytes = bytes;
}

static void interrupt(int signal)
{
    is_interrupted = 1;
}

/* Until SIGUSR1. It answers before, and after. */
static long spin(long unused)
{
    signal(SIGUSR1, interrupt);
    puts("0");
    while (!is_interrupted)
        continue;
    return 0;
}

static long spin_and_start_again(long unused)
{
    return spin(0) + execl("/proc/self/exe", "acts_as_daemon", NULL);
}

/* Its handler is installed behind Besom's back, and never runs. */
static long handle_unseen(long unused)
{
    static unsigned short samples[1];
    return profil(samples, sizeof samples, 0, 1) ||
           setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
}

/* Answers with the number of them that were cut short. */
static long take_naps(long count)
{
    long interrupted = 0;
    puts("0");
    while (count--)
        interrupted += usleep(300000) != 0;
    return interrupted;
}

static void *do_nothing(void *unused)
{
    return NULL;
}

static long start_and_join_thread(long unused)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL);
}

static int use_every_lock(void *unused)
{
    alarm(20);
    free(malloc(1 << 20));
    malloc_trim(0);
    _exit(0);
}

static pid_t fork_without_handlers(long way)
{
    static _Alignas(16) char stack[1 << 18];
    if (way == 2)
        return clone(use_every_lock, stack + sizeof stack, SIGCHLD, NULL);
    pid_t child = way ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : _Fork();
    return child ? child : use_every_lock(NULL);
}

/* Answers before, and then with the status of the first child that fails. */
static long fork_after_naps(long count)
{
    int status = 0;
    puts("0");
    while (count-- && !status) {
        usleep(25000);
        waitpid(fork_without_handlers(count % 3), &status, 0);
    }
    return status;
}

static void fork_slowly(int signal)
{
    usleep(40000);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
    is_interrupted = 1;
}

/* The handler often finds the allocator at work. It answers before, and after. */
static long fork_in_handlers(long count)
{
    signal(SIGALRM, fork_slowly);
    puts("0");
    while (count--) {
        is_interrupted = 0;
        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 500 }, NULL);
        while (!is_interrupted) {
            void *volatile block = malloc(1 << 20);
            free(block);
        }
    }
    return 0;
}

static void *rewrite_for_ever(void *unused)
{
    for (unsigned chain = 0;; chain = (chain + 1) % CHAINS) {
        struct node *volatile node = malloc(sizeof *node);
        memset(node->payload, (int)chain, PAYLOAD_BYTES);
        usleep(100);
        if (node->payload[0] != chain)
            abort();
    }
    return NULL;
}

static long start_thread(long unused)
{
    return pthread_create(&(pthread_t){ 0 }, NULL, rewrite_for_ever, NULL);
}

/* The child loses so much, answers with its id, and sleeps. */
static long start_child(long mebibytes)
{
    int ready[2];
    if (pipe(ready) != 0)
        abort();
    pid_t child = fork();
    if (child == 0) {
        burst(mebibytes);
        close(ready[1]);
        for (;;)
            pause();
    }
    close(ready[1]);
    return read(ready[0], &(char){ 0 }, 1) + close(ready[0]) + child;
}

static long start_children(long count)
{
    puts("0");
    while (count--)
        start_child(0);
    return 0;
}

static long wait_in_epoll(long milliseconds)
{
    int set = epoll_create1(0);
    puts("0");
    return epoll_wait(set, &(struct epoll_event){ 0 }, 1, (int)milliseconds);
}

static long become_user(long user)
{
    return setgid((gid_t)user) || setuid((uid_t)user);
}

static long close_all(long unused)
{
    return close_range(3, ~0U, 0);
}

/* For a process with a mount namespace of its own. */
static long cover_proc(long covers)
{
    return covers ? mount("none", "/proc", "tmpfs", 0, NULL) : umount2("/proc", MNT_DETACH);
}

static long lock_memory(long unused)
{
    return mlockall(MCL_CURRENT | MCL_ONFAULT);
}

static long take_odd_name(long unused)
{
    return prctl(PR_SET_NAME, "a\"b\\\n\033[1m\xff");
}

static const struct {
    const char *name;
    long (*carry_out)(long number);
} orders[] = {
    { "keep", keep },
    { "burst", burst },
    { "leak", leak },
    { "check", check },
    { "trim", trim },
    { "tick", tick },
    { "allocate", allocate_in_ticks },
    { "spin", spin },
    { "restart", spin_and_start_again },
    { "unseen", handle_unseen },
    { "nap", take_naps },
    { "join", start_and_join_thread },
    { "clone", fork_after_naps },
    { "handlers", fork_in_handlers },
    { "thread", start_thread },
    { "child", start_child },
    { "brood", start_children },
    { "epoll", wait_in_epoll },
    { "thin", thin_out },
    { "user", become_user },
    { "close", close_all },
    { "cover", cover_proc },
    { "lock", lock_memory },
    { "name", take_odd_name },
};

static void await_input(void)
{
    while (tick_ms >= 0 && poll(&(struct pollfd){ .events = POLLIN }, 1, (int)tick_ms) == 0)
        if (tick_bytes)
            free(malloc((size_t)tick_bytes));
}

int main(void)
{
    setlinebuf(stdout);
    puts("0");
    for (char line[64]; await_input(), fgets(line, sizeof line, stdin);)
        for (size_t index = 0; index < sizeof orders / sizeof *orders; index++)
            if (strncmp(line, orders[index].name, strlen(orders[index].name)) == 0)
                printf("%ld\n", orders[index].carry_out(
                                    strtol(line + strlen(orders[index].name), NULL, 10)));
}
