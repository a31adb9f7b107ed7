/* loses_blocks SCENARIO: loses blocks, keeps others, and ends in some way. Each site has a size of
 * its own, by which the tests know it. Nothing here hides stale words from Besom. */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

struct node {
    struct node *volatile next;
};

void *volatile cache;
static __thread void *volatile per_thread;
static char **arguments;

static NOINLINE struct node *make_list(int length, size_t size)
{
    struct node *head = NULL;
    while (length-- > 0) {
        struct node *node = malloc(size);
        node->next = head;
        head = node;
    }
    return head;
}

static NOINLINE void lose_list(void)
{
    struct node *volatile head = make_list(10, 24);
    (void)head;
}

static NOINLINE void lose_cycle(void)
{
    struct node *first = malloc(40), *second = malloc(40);
    first->next = second;
    second->next = first;
}

static void say(const char *line)
{
    assert(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

static void *spin(void *unused)
{
    for (;;)
        free(realloc(malloc(20000), 70000));
    return unused;
}

static void *collect(void *unused)
{
    for (int (*collect_now)(void) = dlsym(RTLD_DEFAULT, "besom_collect");; usleep(100))
        collect_now();
    return unused;
}

static void leave(int number)
{
    _exit(7);
}

/* Long enough for the other thread to start a collection. */
static void linger_and_leave(int number)
{
    usleep(2000);
    _exit(7);
}

static void die_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void raise_again(int number)
{
    raise(number);
}

static NOINLINE void lose_string(void)
{
    char *volatile text = strdup("sixteen letters.");
    (void)text;
}

/* A frame of its own would have unused slots, where the last call's pointers could show. */
static inline __attribute__((always_inline)) void end_by(const char *way)
{
    if (strcmp(way, "exit") == 0)
        exit(7);
    if (strcmp(way, "_exit") == 0)
        _exit(7);
    if (strcmp(way, "_Exit") == 0)
        _Exit(7);
    if (strcmp(way, "quick_exit") == 0)
        quick_exit(7);
    if (strcmp(way, "exit_group") == 0)
        syscall(SYS_exit_group, 7);
    if (strcmp(way, "thread_exit") == 0)
        syscall(SYS_exit, 7);
    if (strcmp(way, "pthread_exit") == 0)
        pthread_exit(NULL);
    if (strcmp(way, "raise") == 0)
        raise(SIGTERM);
    if (strcmp(way, "return") != 0) {
        say("ready\n");
        if (strstr(way, "busy"))
            spin(NULL);
        pause();
        abort();
    }
}

static int ends(void)
{
    const char *way = arguments[0];
    if (strstr(way, "handler_exits"))
        signal(SIGTERM, leave);
    if (strstr(way, "handler_lingers"))
        signal(SIGTERM, linger_and_leave);
    if (strstr(way, "handler_resets"))
        signal(SIGTERM, die_again);
    if (strstr(way, "handler_once"))
        sysv_signal(SIGTERM, raise_again);
    pthread_t thread;
    if (strstr(way, "beside_collector"))
        assert(pthread_create(&thread, NULL, collect, NULL) == 0);
    cache = make_list(3, 56);
    closefrom(STDERR_FILENO);
    assert(chdir("/") == 0);
    lose_cycle();
    lose_string();
    lose_list();
    end_by(way);
    return 7;
}

static int reads_dispositions(void)
{
    struct sigaction action;
    assert(sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    assert(signal(SIGTERM, SIG_DFL) == SIG_DFL && signal(SIGTERM, leave) == SIG_DFL);
    assert(signal(SIGINT, SIG_IGN) == SIG_IGN); /* as it was inherited */
    raise(SIGINT);
    assert(dup(0) == 3);
    return 0;
}

static __attribute__((constructor)) void before_main(int count, char **words)
{
    if (strcmp(words[1], "loses_outside_main") == 0)
        lose_list();
}

static __attribute__((destructor)) void after_main(void)
{
    if (strcmp(arguments[-1], "loses_outside_main") == 0)
        cache = NULL;
}

static int loses_outside_main(void)
{
    cache = malloc(56);
    return 0;
}

static int leaves_dangling_pointer(void)
{
    free(cache = malloc(24));
    lose_list();
    return 0;
}

static sem_t done;

static void *lose_in_thread(void *argument)
{
    per_thread = malloc(72);
    lose_list();
    return malloc(88);
}

static void *hold_in_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    void *volatile held = malloc(104);
    per_thread = malloc(120);
    lose_cycle();
    sem_post(&done);
    pause();
    return held;
}

static NOINLINE void start_thread(void *(*run)(void *), size_t argument_size, int joins)
{
    pthread_t thread;
    assert(pthread_create(&thread, NULL, run, argument_size ? malloc(argument_size) : NULL) == 0);
    assert(!joins || pthread_join(thread, NULL) == 0);
}

static NOINLINE void keep_in_each_kind_of_root(void)
{
    struct epoll_event event = { EPOLLIN, { malloc(136) } };
    assert(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    *(void **)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) =
        malloc(152);
    cache = malloc(56);
    per_thread = malloc(168);
}

static int uses_threads(void)
{
    sem_init(&done, 0, 0);
    keep_in_each_kind_of_root();
    start_thread(hold_in_thread, 0, 0);
    sem_wait(&done);
    start_thread(lose_in_thread, 200, 1);
    say("ready\n");
    return (int)read(STDIN_FILENO, &(char){ 0 }, 1);
}

static int abandons_thread(void)
{
    pthread_t thread;
    assert(pthread_create(&thread, NULL, lose_in_thread, malloc(200)) == 0);
    assert(strcmp(arguments[0], "detached") != 0 || pthread_detach(thread) == 0);
    /* The directory has a link for this thread, the listener and its deputy, besides the usual two.
     */
    for (struct stat tasks; stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 5;)
        sched_yield();
    return 0;
}

static NOINLINE int uses_each_allocator(void)
{
    void *volatile block = malloc(101);
    block = calloc(2, 51);
    block = realloc(malloc(100), 103);
    block = reallocarray(NULL, 2, 52);
    block = memalign(64, 105);
    block = aligned_alloc(64, 106);
    assert(posix_memalign((void **)&block, 64, 107) == 0);
    block = valloc(108);
    block = pvalloc(109);
    block = realloc(realloc(malloc(20000), 3000000), 2999999);
    block = malloc(0);
    return 0;
}

static NOINLINE void *descend(unsigned path, int depth);

static NOINLINE void *go_left(unsigned path, int depth)
{
    void *volatile block = descend(path, depth);
    return block;
}

static NOINLINE void *go_right(unsigned path, int depth)
{
    void *volatile block = descend(path, depth);
    __asm__ volatile("nop");
    return block;
}

/* Every path ends in the same call, at the same depth. */
static NOINLINE void *descend(unsigned path, int depth)
{
    void *volatile block = depth ? (path >> (depth - 1) & 1 ? go_left : go_right)(path, depth - 1)
                                 : malloc(300 + path);
    return block;
}

static int takes_many_paths(void)
{
    for (volatile unsigned i = 0; i < 8 * 200; i++)
        descend(i / 5 % 8, 3);
    return 0;
}

static int reloads_plugin(void)
{
    for (volatile int i = 0; i < 2; i++) {
        void *plugin = dlopen(arguments[i], RTLD_NOW);
        for (int count = 0; count < 100; count++)
            ((void (*)(void))dlsym(plugin, "lose"))();
        assert(dlclose(plugin) == 0);
    }
    return chdir("/");
}

static void await(pid_t child)
{
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
    printf("%d\n", child);
    fflush(stdout);
}

static int has_children(void)
{
    lose_cycle();
    pid_t child = fork();
    if (child == 0) {
        lose_list();
        _exit(0);
    }
    await(child);
    if ((child = vfork()) == 0)
        _exit(0);
    await(child);
    if ((child = vfork()) == 0)
        _exit(execl("/proc/self/exe", "again", "leaves_dangling_pointer", NULL));
    await(child);
    lose_string();
    return 0;
}

static void *churn(void *unused)
{
    for (;;) {
        for (struct node *next, *node = make_list(50, 184); node; node = next) {
            next = node->next;
            free(realloc(node, 400));
        }
    }
    return unused;
}

static int forks_among_threads(void)
{
    start_thread(churn, 0, 0);
    start_thread(churn, 0, 0);
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            lose_list();
            _exit(0);
        }
        await(child);
    }
    return 0;
}

/* Obeys one letter at a time. No wait may be cut short, and no stranger may show as a child. */
static int serves(void)
{
    closefrom(3);
    signal(SIGCHLD, leave);
    for (char order = 'l';;) {
        if (order == 'l')
            lose_list();
        if (order == 't')
            start_thread(churn, 0, 0);
        if (order == 'u')
            assert(setuid(getuid() ? getuid() : 4242) == 0);
        if (order == 'f' && fork() != 0)
            pause();
        assert(wait(NULL) == -1 && errno == ECHILD);
        dprintf(STDOUT_FILENO, "%d\n", getpid());
        assert(poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 100000) == 1);
        if (read(STDIN_FILENO, &order, 1) != 1)
            return 0;
    }
}

static NOINLINE void lose_string_at_depth(int depth)
{
    char *volatile copies[depth];
    copies[0] = strdup("sixteen letters.");
    for (int i = 1; i < depth; i++)
        copies[i] = copies[0];
}

/* scanf's large frame has unused slots where the copies were. */
static int waits_in_libc(void)
{
    char *word;
    say("ready\n");
    lose_string_at_depth(512);
    return scanf("%ms", &word);
}

static int uses_up_descriptors(void)
{
    struct rlimit limit;
    assert(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = 64;
    assert(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    while (dup(STDIN_FILENO) >= 0)
        continue;
    lose_list();
    return 0;
}

static NOINLINE void exit_from_unused_slots(void)
{
    void *unused[64];
    __asm__ volatile("" : : "r"(unused) : "memory");
    exit(0);
}

static int frees_neighbour_of_leak(void)
{
    free(malloc(8)); /* binds them */
    cache = malloc(24);
    per_thread = malloc(24);
    per_thread = NULL;
    free(cache);
    exit_from_unused_slots();
    return 1;
}

/* What only the part that was given up pointed to is lost, though the block grows over it again. */
static int shrinks_sparse_block(void)
{
    enum { WORDS = (32 << 20) + 100, KEPT = (20 << 20) + 100 };
    void **table = cache = malloc(WORDS * sizeof *table);
    table[KEPT - 1] = malloc(56);
    table[KEPT] = malloc(24);
    table[KEPT + (1 << 20)] = malloc(24);
    table[WORDS - 1] = malloc(24);
    cache = realloc(realloc(table, KEPT * sizeof *table), WORDS * sizeof *table);
    unsigned char is_resident;
    void *page = (void *)((size_t)&table[KEPT + (2 << 20)] & -(size_t)getpagesize());
    assert(cache == table && mincore(page, 1, &is_resident) == 0);
    return is_resident & 1;
}

static int leaks_on(void)
{
    cache = make_list(3, 56);
    for (int i = atoi(arguments[0]); i > 0; i--) {
        lose_list();
        lose_cycle();
        free(malloc(8));
        (void)!malloc(3000);
    }
    return 0;
}

static sem_t may_allocate;
static volatile pid_t unwinder;
static volatile int is_allocating;

static void allocate_in_handler(int number)
{
    void *held = malloc(104);
    unwinder = (pid_t)syscall(SYS_gettid);
    sem_post(&done);
    sem_wait(&may_allocate);
    is_allocating = 1;
    free(malloc(8));
    free(held);
}

static void *allocate_when_told(void *unused)
{
    signal(SIGUSR1, allocate_in_handler);
    raise(SIGUSR1);
    abort();
}

/* NULL unless it waits for a lock. */
static void **stack_pointer_of(pid_t thread)
{
    char text[256] = "";
    snprintf(text, sizeof text, "/proc/self/task/%d/syscall", thread);
    int file = open(text, O_RDONLY), number = -1;
    assert(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
    void *pointer = NULL;
    sscanf(text, "%d %*s %*s %*s %*s %*s %*s %p", &number, &pointer);
    return number == SYS_futex ? pointer : NULL;
}

/* libunwind, which a signal's frame calls for, waits for the lock that this runs under. The word
 * stands for one that another thread left on the same spare stack. */
static int exit_beside_unwinder(struct dl_phdr_info *object, size_t size, void *unused)
{
    void **stack_pointer;
    sem_post(&may_allocate);
    while (!is_allocating || !(stack_pointer = stack_pointer_of(unwinder)))
        sched_yield();
    stack_pointer[-3000] = cache;
    cache = NULL;
    _exit(0);
}

static int exits_while_unwinding(void)
{
    sem_init(&done, 0, 0);
    sem_init(&may_allocate, 0, 0);
    start_thread(allocate_when_told, 0, 0);
    sem_wait(&done);
    cache = malloc(40);
    return dl_iterate_phdr(exit_beside_unwinder, NULL);
}

static void lose_in_handler(int number)
{
    lose_list();
}

static void exit_from_handler(int number)
{
    void *volatile held = malloc(104);
    _exit(!held);
}

/* It asks for a signal stack that it never made, and so gets the one for crashes. */
static int uses_signal_stack(void)
{
    struct sigaction action = { .sa_handler = arguments[0] ? exit_from_handler : lose_in_handler,
                                .sa_flags = SA_ONSTACK };
    assert(sigaction(SIGUSR1, &action, NULL) == 0);
    return raise(SIGUSR1);
}

static int prints_address(void)
{
    return printf("%p\n", malloc(1)) < 0;
}

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

int main(int count, char **words)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } scenarios[] = {
        SCENARIO(ends),
        SCENARIO(reads_dispositions),
        SCENARIO(loses_outside_main),
        SCENARIO(leaves_dangling_pointer),
        SCENARIO(uses_threads),
        SCENARIO(abandons_thread),
        SCENARIO(uses_each_allocator),
        SCENARIO(takes_many_paths),
        SCENARIO(reloads_plugin),
        SCENARIO(has_children),
        SCENARIO(forks_among_threads),
        SCENARIO(serves),
        SCENARIO(uses_up_descriptors),
        SCENARIO(frees_neighbour_of_leak),
        SCENARIO(shrinks_sparse_block),
        SCENARIO(leaks_on),
        SCENARIO(waits_in_libc),
        SCENARIO(exits_while_unwinding),
        SCENARIO(uses_signal_stack),
        SCENARIO(prints_address),
    };
    arguments = words + 2;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(words[1], scenarios[i].name) == 0)
            return scenarios[i].run();
    abort();
}
