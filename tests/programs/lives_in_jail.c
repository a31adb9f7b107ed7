/* Leaks where /proc, or a free descriptor, is not to be had. */
#include "harness.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static void *kept[BLOCKS];
static atomic_bool is_done;

static void enter_jail(void)
{
    char jail[] = P_tmpdir "/jail-XXXXXX";
    if (geteuid() != 0 && unshare(CLONE_NEWUSER) != 0)
        unavailable("a user namespace");
    CHECK(mkdtemp(jail) && chdir(jail) == 0 && rmdir(jail) == 0);
    if (chroot(".") != 0)
        unavailable("chroot");
}

static void use_up_descriptors(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }) == 0);
    while (dup(STDIN_FILENO) >= 0)
        continue;
}

static void **blocks_in(void *memory, size_t offset)
{
    CHECK(memory != MAP_FAILED);
    void **slots = (void **)((char *)memory + offset);
    blocks_new(slots);
    return slots;
}

/* Holds blocks in every kind of memory that must be found without being listed. */
static void leak_and_check(void)
{
    void **closed = blocks_in(map_anonymous(64 * MB), 20 * MB);
    void **shared =
        blocks_in(mmap(NULL, MB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 0);
    void **guarded = blocks_in(aligned_alloc(PAGE, 8 * PAGE), PAGE);
    CHECK(mprotect(closed, PAGE, PROT_NONE) == 0 && mprotect(guarded, PAGE, PROT_NONE) == 0);
    blocks_new(kept);
    churn();
    CHECK(statistics().collections_skipped == 0 && statistics().reclaimed_bytes > 150 * MB);
    CHECK(write(STDOUT_FILENO, closed, 1) < 0 && errno == EFAULT);
    CHECK(mprotect(closed, PAGE, PROT_READ) == 0 && mprotect(guarded, PAGE, PROT_READ) == 0);
    blocks_check(closed);
    blocks_check(shared);
    blocks_check(guarded);
    blocks_check(kept);
}

/* It neither allocates nor waits in libc, so nothing tells Besom of it. */
static void *spin_unannounced(void *unused)
{
    while (!is_done)
        sched_yield();
    return unused;
}

static void leak_beside_threads(void)
{
    pthread_t holder = spawn(hold_and_park, NULL);
    pthread_t spinner = spawn(spin_unannounced, NULL);
    await(&parked);
    leak_and_check();
    is_done = true;
    sem_post(&released);
    join(holder);
    join(spinner);
}

static void jailed_with_threads(void)
{
    struct stat status;
    enter_jail();
    leak_beside_threads();
    for (int number = 3; number < 1100; number++)
        CHECK(fstat(number, &status) != 0 || !S_ISDIR(status.st_mode));
}

static void in_child(action *work)
{
    pid_t child = fork();
    if (child == 0) {
        work();
        _exit(0);
    }
    expect_exit(child, 0);
}

static void forked_in_jail(void)
{
    enter_jail();
    in_child(leak_and_check);
}

static void jailed_without_its_descriptors(void)
{
    enter_jail();
    closefrom(3);
    leak_and_check();
}

static void without_free_descriptors(void)
{
    use_up_descriptors();
    leak_beside_threads();
}

static void skip_beside_a_thread(void)
{
    pthread_t holder = spawn(hold_and_park, NULL);
    churn_while_parked(1);
    join(holder);
    CHECK(statistics().collections_skipped > 0 && statistics().reclaimed_bytes == 0);
}

static void forked_in_jail_with_threads(void)
{
    enter_jail();
    in_child(skip_beside_a_thread);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(jailed_with_threads),
        SCENARIO(forked_in_jail),
        SCENARIO(jailed_without_its_descriptors),
        SCENARIO(without_free_descriptors),
        SCENARIO(forked_in_jail_with_threads),
    };
    return run_scenario(argv[1], scenarios, COUNT(scenarios));
}
