/* Programs with much besides their heap: large shared memory, many mappings, or one long list. */
#include "harness.h"

#include <fcntl.h>
#include <sys/resource.h>

#define SHARED_BYTES (256 * MB)

static int file = -1;
static char *shared;

static void litter(void)
{
    for (int i = 0; i < 64; i++)
        memset(must_alloc(BLOCK_SIZE), 0x5d, BLOCK_SIZE);
}

static void litter_through(uint64_t collections)
{
    scrub();
    for (uint64_t end = statistics().collections_full + collections;
         statistics().collections_full < end;)
        litter();
}

static char *map_view(size_t size, size_t offset)
{
    char *view = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0), file, (off_t)offset);
    CHECK(view != MAP_FAILED);
    return view;
}

/* Another process fills it, so that none of it is in this one's page tables. */
static void share(size_t size, bool has_file)
{
    if (has_file)
        CHECK((file = memfd_create("shared", 0)) >= 0 && ftruncate(file, (off_t)size) == 0);
    shared = map_view(size, 0);
    pid_t child = fork();
    if (child == 0)
        _exit(!memset(shared, 7, size));
    expect_exit(child, 0);
}

/* Slots at the edges of pages, of copies and of pieces, with a pointer across each. */
static char *slot(unsigned number)
{
    const size_t edges[] = { PAGE, 32 * KB, MB, 0 };
    return shared + (number + 1) * 2 * MB + edges[number % 4] - number / 4;
}

static NOINLINE void store_at_edges(void)
{
    for (unsigned i = 0; i < BLOCKS; i++)
        memcpy(slot(i), &(void *){ block_new(i) }, sizeof(void *));
}

static void check_at_edges(void)
{
    for (unsigned i = 0; i < BLOCKS; i++) {
        void *block = NULL;
        memcpy(&block, slot(i), sizeof block);
        block_check(block, i);
    }
}

static void inherits_pointers(void)
{
    struct rusage usage;
    share(SHARED_BYTES, false);
    store_at_edges();
    pid_t child = fork();
    if (child == 0) {
        litter_through(3);
        check_at_edges();
        _exit(0);
    }
    litter_through(3);
    check_at_edges();
    expect_exit(child, 0);
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    printf("peak_mib %ld\n", usage.ru_maxrss >> 10);
}

/* The first pause only starts the survey, which a helper is through with in far less than this. */
static void store_after_survey(bool has_file, void (*store)(size_t offset))
{
    const size_t offset = 9 * MB;
    share(16 * MB, has_file);
    while (statistics().pause_count == 0)
        litter();
    CHECK(statistics().collections_full == 0);
    sleep_ms(100);
    store(offset);
    litter_through(3);
    blocks_check((void **)(shared + offset));
}

static NOINLINE void store_plainly(size_t offset)
{
    blocks_new((void **)(shared + offset));
}

static NOINLINE void store_and_discard(size_t offset)
{
    store_plainly(offset);
    CHECK(madvise(shared + offset, PAGE, MADV_DONTNEED) == 0);
}

static NOINLINE void store_through_view(size_t offset)
{
    void **view = (void **)map_view(PAGE, offset);
    blocks_new(view);
    CHECK(munmap(view, PAGE) == 0);
}

static NOINLINE void store_through_file(size_t offset)
{
    void *slots[BLOCKS];
    blocks_new(slots);
    CHECK(pwrite(file, slots, sizeof slots, (off_t)offset) == sizeof slots);
}

static void stores_late(void)
{
    store_after_survey(false, store_plainly);
}

static void stores_late_and_discards(void)
{
    store_after_survey(false, store_and_discard);
}

static void stores_late_through_view(void)
{
    store_after_survey(true, store_through_view);
}

static void stores_late_through_file(void)
{
    store_after_survey(true, store_through_file);
}

static void *write_for_ever(void *unused)
{
    for (int nowhere = open("/dev/null", O_WRONLY);;)
        CHECK(write(nowhere, "", 1) == 1);
    return unused;
}

/* No survey of the file is ever of use. */
static void keeps_writing(void)
{
    share(16 * MB, true);
    spawn(write_for_ever, NULL);
    static void *volatile ballast;
    ballast = memset(must_alloc(32 * MB), 1, 32 * MB);
    for (size_t done = 0; done < 512 * MB; done += 64 * BLOCK_SIZE)
        litter();
    CHECK(ballast && statistics().reclaimed_bytes > 256 * MB);
}

/* Readable, closed and untouched pages by turns, in runs of many lengths. */
static void holds_in_many_mappings(void)
{
    enum { PAGES = 6000 };
    char *pages = map_anonymous(PAGES * (size_t)PAGE);
    for (unsigned i = 0; i < PAGES; i++) {
        if (i % 7 != 3)
            *(void **)(pages + i * (size_t)PAGE + 64) = block_new(i);
        if (i % (2 + i / 200) == 0)
            CHECK(mprotect(pages + i * (size_t)PAGE, PAGE, PROT_NONE) == 0);
    }
    litter_through(3);
    CHECK(mprotect(pages, PAGES * (size_t)PAGE, PROT_READ) == 0);
    for (unsigned i = 0; i < PAGES; i++)
        if (i % 7 != 3)
            block_check(*(void **)(pages + i * (size_t)PAGE + 64), i);
}

static void *volatile *table;

static void print_collections(void)
{
    litter_through(4);
    printf("stopped %lu\n", statistics().collections_full - statistics().collections_concurrent);
}

static void holds_long_list(void)
{
    for (size_t i = 0; i < 6 * MB / 32; i++) {
        void *volatile *cell = must_alloc(24);
        *cell = (void *)table;
        table = cell;
    }
    print_collections();
}

static void holds_wide_table(void)
{
    table = must_alloc(6 * MB / 32 * sizeof *table);
    for (size_t i = 0; i < 6 * MB / 32; i++)
        table[i] = must_alloc(24);
    print_collections();
}

static void holds_scattered_roots(void)
{
    enum { PAIRS = 26000 };
    char *page = map_anonymous(PAIRS * (size_t)PAGE * 2);
    for (unsigned i = 0; i < PAIRS; i++, page += (size_t)PAGE * 2) {
        *page = 1;
        CHECK(mprotect(page + PAGE, PAGE, PROT_NONE) == 0);
    }
    print_collections();
}

int main(int count, char **arguments)
{
    const struct scenario scenarios[] = {
        SCENARIO(inherits_pointers),        SCENARIO(stores_late),
        SCENARIO(stores_late_and_discards), SCENARIO(stores_late_through_view),
        SCENARIO(stores_late_through_file), SCENARIO(holds_in_many_mappings),
        SCENARIO(holds_long_list),          SCENARIO(keeps_writing),
        SCENARIO(holds_wide_table),         SCENARIO(holds_scattered_roots),
    };
    return run_scenario(arguments[1], scenarios, COUNT(scenarios));
}
