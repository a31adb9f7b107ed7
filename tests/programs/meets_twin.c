/* A program whose collections are marked in a twin. Run it where pages are not tracked.
 *
 * A twin is heard from only when the program allocates, so a scenario that does not allocate stays
 * inside that collection for as long as it likes. */
#include "harness.h"

#include "cases/inline_call.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { CELLS = 1 << 19, KEPT_BYTES = 4 << 20, NOBODY = 65534 };

struct cell {
    struct cell *next;
    size_t number, padding[3];
};

static struct cell *list;
static const char *program;

static void build_list(void)
{
    besom_disable();
    for (size_t number = 0; number < CELLS; number++) {
        struct cell *cell = must_alloc(sizeof *cell);
        *cell = (struct cell){ list, number };
        list = cell;
    }
    besom_enable();
}

static void check_list(void)
{
    size_t count = 0;
    for (const struct cell *cell = list; cell; cell = cell->next)
        CHECK(cell->number == CELLS - ++count);
    CHECK(count == CELLS);
}

/* Inline, because Besom would take the hint. It reaps nothing. */
static bool has_child_of_any_kind(void)
{
    return inline_call(SYS_waitid, P_ALL, NULL, &(siginfo_t){ 0 },
                       WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void litter(void)
{
    memset(must_alloc(BLOCK_SIZE), 0x5d, BLOCK_SIZE);
}

static void litter_until_twin(void)
{
    for (size_t count = 0; !has_child_of_any_kind(); count++) {
        CHECK(count < 1000000);
        for (int i = 0; i < 16; i++)
            litter();
    }
}

static void litter_through(uint64_t collections)
{
    scrub();
    for (uint64_t end = statistics().collections_full + collections;
         statistics().collections_full < end;)
        for (int i = 0; i < 256; i++)
            litter();
}

static pid_t twin_id(void)
{
    char text[32] = "";
    int file = open("/proc/thread-self/children", O_RDONLY);
    if (file < 0)
        unavailable("the list of children");
    CHECK(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
    return (pid_t)strtol(text, NULL, 10);
}

static void leaks(void)
{
    litter_through(8);
}

static volatile sig_atomic_t child_signals;

static void count_signal(int number)
{
    child_signals++;
}

static void waits(void)
{
    signal(SIGCHLD, count_signal);
    for (int round = 0; round < 4; round++) {
        litter_until_twin();
        CHECK(wait(NULL) == -1 && errno == ECHILD);
        CHECK(getpgid(twin_id()) != getpgrp());
        litter_through(1);
    }
    CHECK(child_signals == 0);
}

static void waits_for_any_kind(void)
{
    litter_until_twin();
    CHECK(waitpid(-1, NULL, __WALL) == -1 && errno == ECHILD);
    litter_through(2);
    CHECK(!has_child_of_any_kind());
}

/* A mapping holds its file's lock just as a descriptor does. */
static void closes_files(void)
{
    char path[] = P_tmpdir "/twin-XXXXXX";
    int ends[2];
    int locked = mkstemp(path);
    int other = open(path, O_RDONLY);
    CHECK(unlink(path) == 0 && pipe2(ends, O_NONBLOCK) == 0 && flock(locked, LOCK_EX) == 0);
    void *shared = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, locked, 0);
    void *private = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, locked, 0);
    litter_until_twin();
    CHECK(close(ends[1]) == 0 && read(ends[0], path, 1) == 0);
    CHECK(close(locked) == 0 && munmap(shared, PAGE) == 0 && munmap(private, PAGE) == 0);
    CHECK(flock(other, LOCK_EX | LOCK_NB) == 0);
    litter_through(2);
}

static void executes(void)
{
    litter_until_twin();
    execl("/nonexistent", "none", NULL);
    litter_until_twin();
    execl(program, program, "has_no_child", NULL);
    fail("exec failed");
}

static void has_no_child(void)
{
    CHECK(!has_child_of_any_kind());
}

static void leave_no_orphan(void (*leave)(int status))
{
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    pid_t child = fork();
    if (child == 0) {
        litter_until_twin();
        leave(0);
    }
    expect_exit(child, 0);
    has_no_child();
}

static void exits(void)
{
    leave_no_orphan(exit);
    leave_no_orphan(_exit);
}

static void drops_root(void)
{
    litter_until_twin();
    if (setuid(NOBODY) != 0)
        unavailable("setuid");
    has_no_child();
    litter_through(8);
}

static void forks(void)
{
    litter_until_twin();
    pid_t child = fork();
    litter_through(4);
    check_list();
    if (child == 0)
        _exit(statistics().collections_forked < 2);
    expect_exit(child, 0);
}

/* The signal may come too late, so it is sent until a collection has had to do without. */
static void signal_twins(int number)
{
    for (int round = 0; statistics().collections_full == statistics().collections_forked; round++) {
        CHECK(round < 100);
        litter_until_twin();
        CHECK(kill(twin_id(), number) == 0);
        litter_through(1);
    }
    litter_through(8);
}

static void kills_twin(void)
{
    signal_twins(SIGKILL);
}

static void stops_twin(void)
{
    signal_twins(SIGSTOP);
}

static NOINLINE void hold_across_twins(void **slots)
{
    blocks_new(slots);
    litter_through(8);
    blocks_check(slots);
}

static void hold_in_advised(char *memory, int advice)
{
    CHECK(madvise(memory + MB, MB, advice) == 0);
    hold_across_twins((void **)(memory + MB + MB / 2));
    /* A pointer with half of itself on each side. */
    void *block = block_new(1);
    memcpy(memory + MB - 3, &block, sizeof block);
    block = NULL;
    litter_through(2);
    memcpy(&block, memory + MB - 3, sizeof block);
    block_check(block, 1);
}

static void keeps_mapping_from_forks(void)
{
    hold_in_advised(map_anonymous(KEPT_BYTES), MADV_DONTFORK);
}

static void has_mapping_wiped_by_forks(void)
{
    hold_in_advised(map_anonymous(KEPT_BYTES), MADV_WIPEONFORK);
}

static void keeps_block_from_forks(void)
{
    hold_in_advised(aligned_alloc(PAGE, KEPT_BYTES), MADV_DONTFORK);
}

static void has_block_wiped_by_forks(void)
{
    hold_in_advised(aligned_alloc(PAGE, KEPT_BYTES), MADV_WIPEONFORK);
}

static void *volatile moved[BLOCKS];

/* The twin would see the slots only once they are empty. */
static void move_out_of(void **slots)
{
    for (int round = 0; round < 3; round++) {
        blocks_new(slots);
        scrub();
        litter_until_twin();
        memcpy((void *)moved, slots, sizeof moved);
        explicit_bzero(slots, sizeof moved);
        litter_through(2);
        blocks_check((void **)moved);
    }
}

static void **map_shared(void *place, int flags)
{
    void **slots =
        mmap(place, MB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | flags, -1, 0);
    CHECK(slots != MAP_FAILED);
    return slots;
}

static void moves_out_of_shared_memory(void)
{
    move_out_of(map_shared(NULL, 0));
}

static void moves_out_of_shared_block(void)
{
    move_out_of(map_shared(aligned_alloc(PAGE, KEPT_BYTES), MAP_FIXED));
}

static void holds_in_large_mapping(void)
{
    hold_across_twins((void **)map_anonymous(KEPT_BYTES) + 1000);
}

static NOINLINE besom_weak *weak_to_holder(void)
{
    void **holder = must_alloc(sizeof moved + 8);
    blocks_new(holder);
    return besom_weak_new(holder);
}

static NOINLINE void take_from_holder(besom_weak *weak)
{
    void **holder = besom_weak_get(weak);
    CHECK(holder != NULL);
    memcpy((void *)moved, holder, sizeof moved);
    explicit_bzero(holder, sizeof moved);
}

/* Marking from the target in the last pause would not save these. */
static void revives_by_weak_reference(void)
{
    litter_through(1);
    besom_weak *weak = weak_to_holder();
    scrub();
    litter_until_twin();
    take_from_holder(weak);
    litter_through(8);
    blocks_check((void **)moved);
    CHECK(besom_weak_get(weak) == NULL);
}

static void reads_live_weak_reference(void)
{
    besom_weak *weak = besom_weak_new(list);
    for (int round = 0; round < 4; round++) {
        litter_until_twin();
        CHECK(besom_weak_get(weak) == list);
        litter_through(1);
    }
}

static void check_holder(void *holder, void *count)
{
    blocks_check(holder);
    ++*(int *)count;
}

static NOINLINE besom_weak *weak_to_finalized(int *count)
{
    besom_weak *weak = weak_to_holder();
    CHECK(besom_set_finalizer(besom_weak_get(weak), check_holder, count) == 0);
    return weak;
}

static void finalizes(void)
{
    static int count;
    besom_weak *weak = weak_to_finalized(&count);
    litter_through(4);
    CHECK(besom_weak_get(weak) == NULL && besom_run_finalizers() == 1 && count == 1);
}

static void opens_directly(void)
{
    if (open(program, O_RDONLY | O_DIRECT) < 0)
        unavailable("O_DIRECT");
    litter_through(3);
}

static void unshares_process_ids(void)
{
    if (unshare(CLONE_NEWPID) != 0)
        unavailable("unshare");
    litter_through(3);
    pid_t child = fork();
    if (child == 0)
        _exit(getpid() != 1);
    expect_exit(child, 0);
}

static void sets_up_ring(void)
{
    if (syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){ 0 }) < 0)
        unavailable("io_uring");
    litter_through(4);
}

/* Each page is copied while a twin lives, and all those pointers keep one busy for long. */
static void writes_everywhere(void)
{
    const size_t count = 256 * MB / sizeof list;
    besom_disable();
    struct cell *volatile *table = must_alloc(count * sizeof list);
    for (size_t i = 0; i < count; i++)
        table[i] = list;
    besom_enable();
    litter_until_twin();
    for (size_t i = 0; i < count; i += PAGE / sizeof list)
        table[i] = NULL;
    litter_through(1);
    CHECK(table[count - 1] == list);
}

int main(int count, char **arguments)
{
    const struct scenario scenarios[] = {
        SCENARIO(leaks),
        SCENARIO(waits),
        SCENARIO(waits_for_any_kind),
        SCENARIO(closes_files),
        SCENARIO(executes),
        SCENARIO(has_no_child),
        SCENARIO(exits),
        SCENARIO(drops_root),
        SCENARIO(forks),
        SCENARIO(kills_twin),
        SCENARIO(stops_twin),
        SCENARIO(keeps_mapping_from_forks),
        SCENARIO(has_mapping_wiped_by_forks),
        SCENARIO(keeps_block_from_forks),
        SCENARIO(has_block_wiped_by_forks),
        SCENARIO(moves_out_of_shared_memory),
        SCENARIO(moves_out_of_shared_block),
        SCENARIO(holds_in_large_mapping),
        SCENARIO(revives_by_weak_reference),
        SCENARIO(reads_live_weak_reference),
        SCENARIO(finalizes),
        SCENARIO(opens_directly),
        SCENARIO(unshares_process_ids),
        SCENARIO(sets_up_ring),
        SCENARIO(writes_everywhere),
    };
    program = arguments[0];
    build_list();
    find_scenario(arguments[1], scenarios, COUNT(scenarios))();
    check_list();
    return pass();
}
