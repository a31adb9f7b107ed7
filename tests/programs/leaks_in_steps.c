/* Loses blocks in the ways that its arguments name, in order. Built with -O0 and with -O2. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP static __attribute__((noinline)) void

struct node {
    struct node *next;
    void *payload;
};

struct node *cache[4];
static void *volatile last;

static inline __attribute__((always_inline)) struct node *node_new(size_t size, struct node *next)
{
    struct node *node = last = calloc(1, size);
    node->next = next;
    last = NULL;
    return node;
}

STEP lose_list(void)
{
    struct node *head = NULL;
    for (int index = 0; index < 100; index++)
        head = node_new(40, head);
}

STEP lose_cycle(void)
{
    struct node *first = node_new(56, NULL);
    struct node *head = first;
    for (int index = 1; index < 10; index++)
        head = node_new(56, head);
    first->next = head;
    first->payload = strdup("held by the cycle");
}

static void *lose_in_thread(void *unused)
{
    struct node *volatile kept = node_new(777, NULL);
    return kept->next;
}

STEP finish_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, lose_in_thread, NULL);
    pthread_join(thread, NULL);
}

STEP fill_cache(void)
{
    for (size_t index = 0; index < 200; index++)
        cache[index % 4] = node_new(72, cache[index % 4]);
}

STEP keep_in_mapping(void)
{
    void **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = node_new(88, NULL);
}

/* Enough that the collector runs, if it may. */
STEP lose_much(void)
{
    for (int index = 0; index < 20000; index++)
        node_new(5000, NULL);
}

/* Valgrind, like any conservative search, would take a stale word for a pointer. */
STEP scrub_stack(void)
{
    char frames[16384];
    explicit_bzero(frames, sizeof frames);
}

/* Prints its process id, and goes on once it has read a byte. */
STEP await_input(void)
{
    char byte;
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    if (read(STDIN_FILENO, &byte, 1) < 0)
        abort();
}

STEP hold_on_stack(void)
{
    struct node *volatile held = node_new(104, NULL);
    await_input();
    free(held);
}

/* The child takes the remaining steps. */
STEP fork_and_wait(void)
{
    if (fork() && wait(NULL))
        exit(0);
}

/* The same, but the parent ends as soon as the child has lost its list. */
STEP leave_daemon(void)
{
    int ready[2];
    char byte;
    if (pipe(ready) != 0 || fork()) {
        close(ready[1]);
        exit((int)read(ready[0], &byte, 1));
    }
    lose_list();
    scrub_stack();
    closefrom(0);
    for (;;)
        pause();
}

STEP close_streams(void)
{
    closefrom(0);
}

STEP exit_at_once(void)
{
    _exit(3);
}

STEP die(void)
{
    raise(SIGKILL);
}

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {
    { "list", lose_list },
    { "cycle", lose_cycle },
    { "thread", finish_thread },
    { "cache", fill_cache },
    { "mapping", keep_in_mapping },
    { "much", lose_much },
    { "wait", await_input },
    { "hold", hold_on_stack },
    { "fork", fork_and_wait },
    { "daemon", leave_daemon },
    { "close", close_streams },
    { "_exit", exit_at_once },
    { "die", die },
};

int main(int argc, char **argv)
{
    for (int argument = 1; argument < argc; argument++) {
        for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
            if (strcmp(argv[argument], steps[step].name) == 0)
                steps[step].take();
        }
        scrub_stack();
    }
    return 0;
}
