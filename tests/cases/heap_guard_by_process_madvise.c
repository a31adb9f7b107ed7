/* A guard region is put into a block through the process's own pidfd. */
#include "case.h"
#include <sys/syscall.h>
#include <sys/uio.h>

enum { MADV_GUARD = 102 };

static char *volatile guarded;

int main(void)
{
    guarded = memset(aligned_alloc(PAGE, 16 * PAGE), 0, 16 * PAGE);
    blocks_new((void **)(guarded + 8 * PAGE));
    struct iovec page = { guarded + 4 * PAGE, PAGE };
    long self = syscall(SYS_pidfd_open, getpid(), 0);
    if (syscall(SYS_process_madvise, self, &page, 1, MADV_GUARD, 0) != PAGE)
        skip("process_madvise cannot install a guard: %s", strerror(errno));
    churn();
    blocks_check((void **)(guarded + 8 * PAGE));
    return pass();
}
