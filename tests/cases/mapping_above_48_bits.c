/* A kernel with 52 or 57 bits of address gives the highest ones only to a program that asks. */
#include "case.h"

int main(void)
{
    void **slots = mmap((void *)((uintptr_t)1 << 51), MB, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(slots != MAP_FAILED);
    if (!((uintptr_t)slots >> 48))
        skip("addresses have no more than 48 bits");
    blocks_new(slots);
    churn();
    blocks_check(slots);
    return pass();
}
