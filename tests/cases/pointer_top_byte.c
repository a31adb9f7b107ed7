/* AArch64 ignores the top byte of an address, so a program keeps a tag there and never takes it
 * out: not in a packed structure, and not for mprotect. */
#include "case.h"

static struct __attribute__((packed)) {
    char kind;
    void *block;
} entries[BLOCKS], *small[BLOCKS];

static char *guarded;

static void *tagged(void *pointer, unsigned id)
{
    return (void *)((uintptr_t)pointer | (uintptr_t)(id * 37 % 255 + 1) << 56);
}

/* Linux takes an address with its tag, but qemu-user does not. */
static void protect(char *start, int protection)
{
    void *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (mprotect(tagged(page, 0), PAGE, PROT_READ) != 0)
        start = (char *)((uintptr_t)start << 8 >> 8);
    CHECK(mprotect(start, 2 * PAGE, protection) == 0);
}

NOINLINE static void hold(void)
{
    for (unsigned i = 0; i < BLOCKS; i++) {
        entries[i].block = tagged(block_new_sized(i % 2 ? BLOCK_SIZE : 64 * KB, i), i);
        small[i] = tagged(must_alloc(sizeof *small[i]), i);
        small[i]->block = tagged(block_new(i), i);
    }
    guarded = tagged(memset(aligned_alloc(PAGE, 16 * PAGE), 0, 16 * PAGE), 0);
    blocks_new((void **)(guarded + 2 * PAGE));
    protect(guarded + PAGE, PROT_NONE);
}

int main(void)
{
#ifndef __aarch64__
    skip("this processor does not ignore the top byte");
#endif
    hold();
    churn();
    protect(guarded + PAGE, PROT_READ);
    blocks_check((void **)(guarded + 2 * PAGE));
    for (unsigned i = 0; i < BLOCKS; i++) {
        block_check_sized(entries[i].block, i % 2 ? BLOCK_SIZE : 64 * KB, i);
        block_check(small[i]->block, i);
    }
    return pass();
}
