/* One of the program's threads supplies the missing pages of a block when they are first read. */
#include "case.h"
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

static int faults;
static char *volatile lazy;

static void *serve(void *unused)
{
    for (struct uffd_msg message; read(faults, &message, sizeof message) > 0;)
        ioctl(faults, UFFDIO_ZEROPAGE,
              &(struct uffdio_zeropage){ { message.arg.pagefault.address & -PAGE, PAGE } });
    return unused;
}

int main(void)
{
    lazy = aligned_alloc(PAGE, 8 * PAGE);
    madvise(lazy, 8 * PAGE, MADV_DONTNEED);
    faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    if (faults < 0 || ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) != 0)
        skip("no such userfaultfd: %s", strerror(errno));
    CHECK(ioctl(faults, UFFDIO_REGISTER,
                &(struct uffdio_register){ { (uintptr_t)lazy, 8 * PAGE },
                                           UFFDIO_REGISTER_MODE_MISSING }) == 0);
    spawn(serve, NULL);
    churn();
    CHECK(lazy[5000] == 0);
    return pass();
}
