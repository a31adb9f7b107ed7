/* The dead part of a large stack holds stale pointers.  A concurrent collection
 * starts while the stack is shallow, and leaves that part out.  It ends under a
 * recursion too deep to unwind, so the part is no longer known to be dead, and
 * verify=on must not take its words for pointers that marking missed. */
#include "case.h"
#include <besom.h>

enum { FRAMES = 400, ROUNDS = 6, STEPS_MOST = 1000 };

static void *volatile live;
static size_t (*get_stats)(struct besom_stats *, size_t);
static int (*collect)(void), (*collect_young)(void);

static NOINLINE void leave_stale_pointers(void)
{
    void *volatile frame[MB / sizeof(void *)];

    for (size_t i = 0; i < COUNT(frame); i++)
        frame[i] = i < BLOCKS ? must_alloc(BLOCK_SIZE) : NULL;
}

static NOINLINE void call_at_depth(int depth, void (*function)(void))
{
    if (depth > 0)
        call_at_depth(depth - 1, function);
    else
        function();
    __asm__ volatile("" ::: "memory");
}

static struct besom_stats read_stats(void)
{
    struct besom_stats stats;

    get_stats(&stats, sizeof stats);
    return stats;
}

/* The first makes the stale pointers' blocks old, and the stack a watched root. */
static void collect_young_twice(void)
{
    CHECK(collect_young() == 0 && collect_young() == 0);
}

/* Blocks this large bring on a full collection before a young one. */
static void allocate_until_pause(void)
{
    uint64_t pauses = read_stats().pause_count;

    for (int i = 0; i < STEPS_MOST && read_stats().pause_count == pauses; i++)
        must_alloc(32 * MB);
}

static void finish_collection(void)
{
    CHECK(collect_young() == 0);
}

int main(void)
{
    get_stats = dlsym(RTLD_DEFAULT, "besom_get_stats");
    collect = dlsym(RTLD_DEFAULT, "besom_collect");
    collect_young = dlsym(RTLD_DEFAULT, "besom_collect_young");
    if (!get_stats)
        skip("this is not Besom");
    live = memset(must_alloc(24 * MB), 0x5d, 24 * MB);
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(collect() == 0);
        leave_stale_pointers();
        call_at_depth(FRAMES, collect_young_twice);
        allocate_until_pause();
        call_at_depth(FRAMES, finish_collection);
    }
    return pass();
}
