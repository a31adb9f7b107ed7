/* Tells the allocator or the kernel how to treat its memory, and looks at what happens. */
#include "harness.h"

#include <malloc.h>
#include <sys/syscall.h>

enum { SYS_SEAL = 462 };

static void *kept[BLOCKS];
static char *volatile held;

static char *touched(size_t size)
{
    return memset(aligned_alloc(PAGE, size), 0x5d, size);
}

static void print_resident(void)
{
    printf("resident_kib %zu\n", process_status("VmRSS"));
}

static void seal(void *page)
{
    if (syscall(SYS_SEAL, page, PAGE, 0) != 0)
        unavailable("mseal");
}

static void free_with_a_locked_page(void)
{
    char *block = touched(128 * MB);
    CHECK(mlock(block + 127 * MB, PAGE) == 0);
    free(block);
    print_resident();
    const char *again = calloc(128, MB);
    CHECK(again[127 * MB] == 0);
}

static void free_small_blocks_with_a_locked_page(void)
{
    static char *blocks[16384];
    for (size_t i = 0; i < COUNT(blocks); i++)
        blocks[i] = touched(8000);
    CHECK(mlock(blocks[COUNT(blocks) - 100], PAGE) == 0);
    for (size_t i = 0; i < COUNT(blocks); i++)
        free(blocks[i]);
    print_resident();
}

static void free_with_a_sealed_page(void)
{
    char *block = touched(128 * MB);
    CHECK(mprotect(block + MB, PAGE, PROT_READ) == 0);
    seal(block + MB);
    free(block);
    print_resident();
    touched(128 * MB);
}

static void collect_beside_sealed_guards(void)
{
    char *mapping = memset(map_anonymous(PAGE), 1, PAGE);
    held = touched(16 * PAGE);
    CHECK(mprotect(mapping, PAGE, PROT_NONE) == 0 && mprotect(held, PAGE, PROT_NONE) == 0);
    seal(mapping);
    seal(held);
    blocks_new((void **)(held + PAGE));
    churn();
    blocks_check((void **)(held + PAGE));
    CHECK(statistics().collections_skipped == 0);
    printf("resident_kib %zu\n", process_status("VmHWM"));
}

static void grow_many_sparse_blocks(void)
{
    for (size_t i = 0; i < COUNT(kept); i++)
        (kept[i] = calloc(3, MB), (char *)kept[i])[MB] = 7;
    for (size_t i = 0; i < COUNT(kept); i++)
        CHECK((kept[i] = realloc(kept[i], 7 * MB), (char *)kept[i])[MB] == 7);
    printf("resident_kib %zu\n", process_status("VmHWM"));
}

static void mmap_threshold(void)
{
    CHECK(mallopt(M_MMAP_THRESHOLD, 128 * KB) == 1);
    char *block = touched(8 * MB);
    size_t before = process_status("VmRSS");
    free(block);
    CHECK(process_status("VmRSS") + 7 * KB < before);
}

static void trim_threshold(void)
{
    CHECK(mallopt(M_TRIM_THRESHOLD, 200 * MB) == 1 && mallopt(M_MMAP_MAX, 0) == 1);
    free(touched(100 * MB));
    CHECK(process_status("VmRSS") > 100 * KB);
    CHECK(malloc_trim(0) == 1 && process_status("VmRSS") < 20 * KB);
}

static void top_pad(void)
{
    CHECK(mallopt(M_TOP_PAD, 64 * MB) == 1 && mallopt(M_MMAP_MAX, 0) == 1);
    free(touched(100 * MB));
    CHECK(process_status("VmRSS") > 64 * KB && process_status("VmRSS") < 80 * KB);
}

static void perturb(void)
{
    free(must_alloc(100));
    CHECK(mallopt(M_PERTURB, 0x42) == 1);
    for (size_t size = 100; size < MB; size *= 10) {
        const volatile unsigned char *block = must_alloc(size);
        const volatile unsigned char *zeroed = calloc(size, 1);
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): malloc fills it */
        CHECK(block[0] == 0xbd && block[size - 1] == 0xbd && zeroed[size - 1] == 0);
    }
    hidden freed = hide(must_alloc(100));
    free(reveal(freed));
    CHECK(((volatile unsigned char *)reveal(freed))[50] == 0x42);
}

/* libc's own function is the judge. */
static void odd_alignments(void)
{
    void *(*theirs)(size_t, size_t) =
        dlsym(dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW), "aligned_alloc");
    Dl_info where;
    CHECK(dladdr(theirs, &where) && strstr(where.dli_fname, "libc.so"));
    for (volatile size_t alignment = 0; alignment < 70; alignment++)
        CHECK(!aligned_alloc(alignment, 100) == !theirs(alignment, 100));
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        SCENARIO(free_with_a_locked_page),
        SCENARIO(free_small_blocks_with_a_locked_page),
        SCENARIO(free_with_a_sealed_page),
        SCENARIO(collect_beside_sealed_guards),
        SCENARIO(grow_many_sparse_blocks),
        SCENARIO(mmap_threshold),
        SCENARIO(trim_threshold),
        SCENARIO(top_pad),
        SCENARIO(perturb),
        SCENARIO(odd_alignments),
    };
    return run_scenario(argv[1], scenarios, COUNT(scenarios));
}
