/* A real-time program forbids trimming and mmap with mallopt, locks its memory, and touches and
 * frees a reserve. Allocating less than the reserve afterwards must cause no page faults.
 * It needs free to be honoured. */
#include "case.h"
#include <malloc.h>
#include <sys/resource.h>

static long faults(void)
{
    struct rusage usage;

    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_minflt + usage.ru_majflt;
}

static void use(size_t size)
{
    void *block = must_alloc(size);

    memset(block, 0x5d, size);
    free(block);
}

/* An ordinary user may lock only a few megabytes. */
static int may_map(size_t size)
{
    void *room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return room != MAP_FAILED && munmap(room, size) == 0;
}

int main(void)
{
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        CHECK(errno == ENOMEM || errno == EPERM);
    if (!may_map(64 * MB))
        CHECK(munlockall() == 0);
    CHECK(mallopt(M_TRIM_THRESHOLD, -1) == 1);
    CHECK(mallopt(M_MMAP_MAX, 0) == 1);
    use(32 * MB);
    long before = faults();
    for (int cycle = 0; cycle < 100; cycle++)
        use(8 * MB);
    long taken = faults() - before;
    if (taken > 16)
        fail("%ld page faults in 100 cycles, although both mallopt calls succeeded", taken);
    return pass();
}
