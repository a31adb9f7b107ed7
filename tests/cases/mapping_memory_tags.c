/* With AArch64's memory tagging, a mapping can be read only through pointers with the right tag. */
#include "case.h"
#include <sys/auxv.h>
#include <sys/prctl.h>

int main(void)
{
#ifdef __aarch64__
    if (!(getauxval(AT_HWCAP2) & HWCAP2_MTE))
        skip("this processor has no memory tags");
    CHECK(prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0) == 0);
    char *region =
        mmap(NULL, MB, PROT_READ | PROT_WRITE | PROT_MTE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(region != MAP_FAILED);
    region += (uintptr_t)5 << 56;
    for (size_t at = 0; at < MB; at += 16)
        __asm__ volatile(".arch armv8.5-a+memtag\nstzg %0, [%0]" : : "r"(region + at) : "memory");
    blocks_new((void **)(region + MB / 2));
    churn();
    blocks_check((void **)(region + MB / 2));
    return pass();
#else
    skip("this processor has no memory tags");
#endif
}
