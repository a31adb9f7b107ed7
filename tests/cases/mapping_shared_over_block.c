/* Shared memory is mapped over part of an old block, as for a ring buffer, and is written through
 * another view, which is then unmapped. */
#include "case.h"
#include "young.h"

static void **volatile block;

static NOINLINE void hold(int file)
{
    void **view = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(view != MAP_FAILED);
    blocks_new(view);
    CHECK(munmap(view, PAGE) == 0);
}

static void litter(void)
{
    ask_for_young_collection();
    for (int i = 0; i < 10000; i++)
        memset(must_alloc(BLOCK_SIZE), 0, BLOCK_SIZE);
}

int main(void)
{
    int file = memfd_create("ring", 0);
    make_heap_worth_tracking();
    CHECK(ftruncate(file, PAGE) == 0 && (block = aligned_alloc(PAGE, MB)) != NULL);
    memset(block, 1, MB);
    CHECK(mmap(block, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == block);
    memset(block, 0, PAGE);
    for (int round = 0; round < 4; round++) {
        litter();
        litter();
        hold(file);
        litter();
        blocks_check(block);
    }
    return pass();
}
