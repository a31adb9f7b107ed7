/* Runs into a limit, or has one of Besom's resources taken away, and must go on. */
#include "harness.h"

#include "failing_calls.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#undef BLOCK_SIZE /* the kernel's headers hide the harness's */

enum { LINK_SIZE = 512, LINK_BIG_SIZE = 100000 };

struct link {
    struct link *next;
    size_t number;
};

static void *kept[BLOCKS];
static struct link *volatile chain;

/* Adds links until it has that many bytes or malloc fails, and returns the bytes. */
NOINLINE static size_t extend_chain(size_t bytes, size_t link_size)
{
    size_t added = 0;
    for (struct link *link; added < bytes && (link = malloc(link_size)); added += link_size) {
        memset(link, 0x5d, link_size);
        *link = (struct link){ chain, chain ? chain->number + 1 : 0 };
        chain = link;
    }
    return added;
}

/* Checks the chain and takes it apart, so that no stale pointer can keep more than one link. */
NOINLINE static void end_chain(bool frees)
{
    while (chain) {
        struct link *link = chain;
        CHECK(besom_base(link) && link->number == (link->next ? link->next->number + 1 : 0));
        chain = link->next;
        link->next = NULL;
        if (frees)
            free(link);
    }
}

static void steady_leak(void)
{
    /* The first collection finds garbage, or Besom would back off. */
    besom_disable();
    extend_chain(24 * MB, LINK_SIZE);
    make_garbage(8 * MB);
    besom_enable();
    collect_full();
    uint64_t before = statistics().collections_full;
    make_garbage(200 * MB);
    end_chain(false);
    printf("peak_kib %zu\n", process_status("VmHWM"));
    printf("full %lu\n", statistics().collections_full - before);
}

static void small_leak(void)
{
    make_garbage(4 * MB);
    struct besom_stats stats = statistics();
    printf("collections %lu\n", stats.collections_full + stats.collections_young);
}

static void read_reclaimed_block(void)
{
    hidden block = hidden_new(BESOM_TRACKED, BLOCK_SIZE);
    kept[0] = allocate(BESOM_TRACKED, BLOCK_SIZE); /* keeps their span in use */
    collect_full();
    CHECK(!is_allocated(block));
    size_t poisoned = 0;
    for (size_t i = 0; i < BLOCK_SIZE; i++)
        poisoned += ((char *)reveal(block))[i] != 0;
    printf("poisoned_percent %zu\n", 100 * poisoned / BLOCK_SIZE);
}

static void peak(size_t link_size, bool frees)
{
    CHECK(extend_chain(128 * MB, link_size) >= 128 * MB);
    CHECK(process_status("RssAnon") * KB >= 128 * MB);
    end_chain(frees);
    if (!frees)
        collect_full();
    printf("resident_kib %zu\n", process_status("RssAnon"));
}

/* One link in 16 stays in every span, and then blocks of another size take the room. */
static void sizes_shift(void)
{
    CHECK(extend_chain(64 * MB, 4000) >= 64 * MB);
    for (struct link *link = chain; link; link = link->next) {
        for (struct link *next; (next = link->next) && next->number % 16;) {
            link->next = next->next;
            free(next);
        }
    }
    CHECK(extend_chain(48 * MB, LINK_SIZE) >= 48 * MB);
    printf("resident_kib %zu\n", process_status("RssAnon"));
}

static void peak_of_small_blocks_freed(void)
{
    peak(LINK_SIZE, true);
}

static void peak_of_large_blocks_freed(void)
{
    peak(LINK_BIG_SIZE, true);
}

static void peak_of_small_blocks_collected(void)
{
    peak(LINK_SIZE, false);
}

static void peak_of_large_blocks_collected(void)
{
    peak(LINK_BIG_SIZE, false);
}

/* Nothing is freed, so each recovery takes a collection. */
static void exhaust_and_recover(void)
{
    static const size_t sizes[] = { LINK_SIZE, LINK_BIG_SIZE, LINK_SIZE };
    for (size_t i = 0; i < COUNT(sizes); i++) {
        errno = 0;
        size_t got = extend_chain(512 * MB, sizes[i]);
        if (got < 4 * MB || got >= 512 * MB || errno != ENOMEM)
            fail("round %zu got %zu bytes, and then errno %d", i, got, errno);
        end_chain(false);
        scrub();
    }
    for (size_t done = 0; done < 100 * MB; done += LINK_SIZE)
        memset(must_alloc(LINK_SIZE), 0x5d, LINK_SIZE);
    blocks_check(kept);
}

static void start_with_some_room(void)
{
    besom_disable();
    blocks_new(kept);
    extend_chain(8 * MB, LINK_SIZE);
    extend_chain(8 * MB, LINK_BIG_SIZE);
    besom_enable();
    end_chain(false);
    collect_full();
}

static void limit_at_run_time(int resource)
{
    start_with_some_room();
    CHECK(setrlimit(resource, &(struct rlimit){ 96 * MB, 96 * MB }) == 0);
    CHECK(munmap(map_anonymous(16 * MB), 16 * MB) == 0);
    exhaust_and_recover();
}

static void address_space_limited(void)
{
    limit_at_run_time(RLIMIT_AS);
}

static void data_limited(void)
{
    limit_at_run_time(RLIMIT_DATA);
}

static void refuse_more_memory(void)
{
    make_call_fail(SYS_mmap, ENOMEM);
    make_call_fail(SYS_mprotect, ENOMEM);
}

static void mapping_fails(void)
{
    start_with_some_room();
    refuse_more_memory();
    exhaust_and_recover();
}

/* Pages that could not be given back still hold what was written to them. */
static void releasing_fails(void)
{
    make_call_fail(SYS_madvise, EPERM);
    for (size_t size = LINK_SIZE; size <= 64 * MB; size *= 50) {
        extend_chain(64 * MB, size);
        end_chain(true);
        for (size_t done = 0; done < 64 * MB; done += size) {
            const char *block = allocate(BESOM_PLAIN, size);
            CHECK(block[0] == 0 && memcmp(block, block + 1, size - 1) == 0);
        }
    }
}

enum { COMB_NODES = 100, TEETH = 2000 };

/* The next node lies among the teeth, so in whichever order they are marked, half must wait. */
NOINLINE static void build_comb(void)
{
    for (size_t i = 0; i < COMB_NODES; i++) {
        void **node = allocate(i % 2 ? BESOM_PLAIN : BESOM_TRACKED, TEETH * sizeof *node);
        for (size_t tooth = 0; tooth < TEETH; tooth++) {
            void **leaf = tooth == TEETH / 2 ? kept[0] : allocate(BESOM_PLAIN, sizeof *leaf);
            if (tooth != TEETH / 2)
                *leaf = allocate(BESOM_DATA, 1);
            BESOM_WRITE(node[tooth], leaf);
        }
        kept[0] = node;
    }
}

NOINLINE static void check_comb(void)
{
    for (void **node = kept[0]; node; node = node[TEETH / 2])
        for (size_t tooth = 0; tooth < TEETH; tooth++)
            CHECK(tooth == TEETH / 2 ||
                  (besom_base(node[tooth]) && besom_base(*(void **)node[tooth])));
}

/* After the refusal only the collector asks for memory, and only for its work. */
static void mark_stack_cannot_grow(void)
{
    hidden garbage = hidden_new(BESOM_TRACKED, BLOCK_SIZE);
    hold(&kept[1], garbage);
    collect_full();
    besom_disable();
    build_comb();
    besom_enable();
    kept[1] = NULL;
    refuse_more_memory();
    collect_young();
    check_comb();
    collect_full();
    check_comb();
    CHECK(!is_allocated(garbage));
}

/* While something is missing a collection may be skipped, and afterwards none is. */
static void do_without(action *take_away, action *give_back)
{
    pthread_t thread = spawn(hold_and_park, NULL);
    await(&parked);
    blocks_new(kept);
    take_away();
    scrub();
    int refused = (besom_collect() != 0) + (besom_collect_young() != 0);
    CHECK(statistics().collections_skipped == (uint64_t)refused);
    make_garbage(40 * MB);
    give_back();
    uint64_t skipped = statistics().collections_skipped;
    collect_full();
    make_garbage(40 * MB);
    CHECK(statistics().collections_skipped == skipped && statistics().reclaimed_bytes > 30 * MB);
    blocks_check(kept);
    sem_post(&released);
    join(thread);
    printf("skipped %lu\n", skipped);
}

static void cover_proc(void)
{
    if (mount("none", "/proc", "tmpfs", 0, NULL) != 0)
        unavailable("mount");
}

static void uncover_proc(void)
{
    CHECK(umount("/proc") == 0);
}

static void no_proc(void)
{
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        unavailable("a private mount namespace");
    do_without(cover_proc, uncover_proc);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(steady_leak),
        SCENARIO(small_leak),
        SCENARIO(read_reclaimed_block),
        SCENARIO(sizes_shift),
        SCENARIO(peak_of_small_blocks_freed),
        SCENARIO(peak_of_large_blocks_freed),
        SCENARIO(peak_of_small_blocks_collected),
        SCENARIO(peak_of_large_blocks_collected),
        SCENARIO(address_space_limited),
        SCENARIO(data_limited),
        SCENARIO(mapping_fails),
        SCENARIO(releasing_fails),
        SCENARIO(mark_stack_cannot_grow),
        SCENARIO(no_proc),
    };
    return run_scenario(argv[1], scenarios, COUNT(scenarios));
}
