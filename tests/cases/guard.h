/* Guard regions: pages that fault, in a mapping that is listed as readable. Follows case.h. */
#ifndef GUARD_H
#define GUARD_H

/* Before Linux 6.13 an inaccessible page stands in. */
HELPER void guard_install(void *page)
{
    const int madv_guard_install = 102;

    if (madvise(page, PAGE, madv_guard_install) != 0)
        CHECK(errno == EINVAL && mprotect(page, PAGE, PROT_NONE) == 0);
}

#endif
