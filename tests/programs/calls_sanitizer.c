/* Uses LeakSanitizer's calls as its argument says. Each block has a size of its own. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL(name) __asm__("__lsan_" #name) __attribute__((weak))
#define STEP __attribute__((noinline))

void ignore(const void *block) CALL(ignore_object);
void disable(void) CALL(disable);
void enable(void) CALL(enable);
void add_region(const void *start, size_t size) CALL(register_root_region);
void remove_region(const void *start, size_t size) CALL(unregister_root_region);
void check_for_good(void) CALL(do_leak_check);
int check(void) CALL(do_recoverable_leak_check);

#ifdef OWN_SUPPRESSIONS
const char *own_suppressions(void) __asm__("__lsan_default_suppressions");
const char *own_suppressions(void)
{
    return OWN_SUPPRESSIONS;
}
#endif

static void *volatile sink;
static volatile uintptr_t hidden;

static STEP void scrub(void)
{
    volatile char below[16384];
    for (size_t i = 0; i < sizeof below; i++)
        below[i] = 0;
    sink = NULL;
}

static STEP void lose(size_t size)
{
    sink = malloc(size);
    sink = NULL;
}

static STEP void lose_known(void)
{
    sink = calloc(1, 150);
    sink = NULL;
}

static STEP void hide(size_t size)
{
    hidden = ~(uintptr_t)malloc(size);
}

static STEP void free_hidden(void)
{
    free((void *)~hidden);
}

static STEP void ignores(void)
{
    void **holder = calloc(1, 101);
    ignore(holder);
    *holder = malloc(102);
    char *text = malloc(103);
    ignore(text + 50);
    ignore(malloc(1 << 20));
    ignore(NULL);
    ignore(&holder);

    void **freed = malloc(104);
    *freed = malloc(105);
    ignore(freed);
    free(freed);
    lose(104);

    void *resized = malloc(106);
    ignore(resized);
    sink = realloc(resized, 107);
}

static void *lose_in_thread(void *size)
{
    lose((size_t)size);
    scrub();
    return NULL;
}

static STEP void disables(void)
{
    void *older = malloc(110);
    lose(111);
    disable();
    disable();
    void *volatile *holder = calloc(1, 112);
    enable();
    for (int i = 0; i < 100; i++)
        lose(113);
    sink = realloc(older, 109);
    sink = aligned_alloc(64, 128);
    free(malloc(114));
    pthread_t thread;
    pthread_create(&thread, NULL, lose_in_thread, (void *)115);
    pthread_join(thread, NULL);
    enable();
    *holder = malloc(116);
    lose(114);
}

static STEP void has_regions(void)
{
    void **pages = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < 3; i++) {
        pages[8 * i] = malloc(120 + i);
        add_region(&pages[8 * i], 64);
    }
    add_region(&pages[8], 64);
    remove_region(&pages[8], 64);
    remove_region(&pages[16], 64);

    void **lost = calloc(1, 123);
    lost[2] = malloc(124);
    lost[8] = malloc(125);
    add_region(&lost[2], sizeof *lost);

    static void *volatile global;
    global = malloc(126);
    add_region((void *)&global, sizeof global);
    remove_region((void *)&global, sizeof global);
}

static void say(int number)
{
    printf("%d", number);
    fflush(stdout);
}

static STEP void checks(void)
{
    say(check());
    hide(130);
    scrub();
    say(check());
    free_hidden();
    say(check());
    lose_known();
    scrub();
    say(check());
}

static STEP void checks_for_good(void)
{
    check_for_good();
    say(0);
    lose(140);
    scrub();
    check_for_good();
    say(0);
}

static STEP void fails_check(void)
{
    hide(141);
    scrub();
    check_for_good();
    say(0);
    free_hidden();
}

static STEP void fails_check_in_child(void)
{
    int status;
    if (fork() == 0) {
        fails_check();
        exit(0);
    }
    wait(&status);
    say(WEXITSTATUS(status));
}

static STEP void is_killed_after_check(void)
{
    say(check());
    raise(SIGKILL);
}

static STEP void frees_twice_after_check(void)
{
    hide(142);
    sink = (void *)~hidden;
    check_for_good();
    free_hidden();
    free_hidden();
}

static void *check_often(void *unused)
{
    for (int i = 0; i < 10; i++) {
        void *volatile held = malloc(143);
        if (check())
            abort();
        free(held);
    }
    return unused;
}

static STEP void checks_in_threads(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, check_often, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static STEP void checks_in_jail(void)
{
    lose(144);
    scrub();
    if (chroot(".") != 0)
        abort();
    say(check());
}

static STEP void loses(void)
{
    lose_known();
    lose(151);
}

/* Under a collector, with the only pointers hidden. */
static STEP void reads_ignored_blocks(void)
{
    enum { COUNT = 1000, SIZE = 200 };
    static uintptr_t blocks[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        blocks[i] = ~(uintptr_t)memset(malloc(SIZE), 'k', SIZE);
        ignore((void *)~blocks[i]);
        for (int garbage = 0; garbage < 50; garbage++)
            sink = memset(malloc(SIZE), 0, SIZE);
    }
    for (size_t i = 0; i < COUNT; i++)
        if (*(char *)~blocks[i] != 'k')
            abort();
}

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    SCENARIO(ignores),
    SCENARIO(disables),
    SCENARIO(has_regions),
    SCENARIO(checks),
    SCENARIO(checks_for_good),
    SCENARIO(fails_check),
    SCENARIO(fails_check_in_child),
    SCENARIO(is_killed_after_check),
    SCENARIO(frees_twice_after_check),
    SCENARIO(loses),
    SCENARIO(checks_in_threads),
    SCENARIO(checks_in_jail),
    SCENARIO(reads_ignored_blocks),
};

int main(int count, char **arguments)
{
    size_t index = 0;
    while (strcmp(scenarios[index].name, arguments[count - 1]) != 0)
        index++;
    scenarios[index].run();
    scrub();
    return 0;
}
