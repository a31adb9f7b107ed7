/* The program watches its own mapping for writes, as Besom does, and resets the watch after each
 * store. The mapping holds plain pointers. Needs Linux 6.7. */
#include "case.h"
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

struct scan {
    uint64_t size, flags, start, end, walk_end, found, room, most, inverted, all, any, wanted;
};
#define STRIDE (PAGE / sizeof(void *))

enum { PAGES = 2048, PROTECT = 1, WRITTEN = 2, ASYNCHRONOUS = 1 << 13 | 1 << 15 };

int main(void)
{
    void **table = map_anonymous(PAGES * PAGE);
    uintptr_t start = (uintptr_t)table;
    int faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY),
        pages = open("/proc/self/pagemap", O_RDONLY);

    if (faults < 0 ||
        ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API, ASYNCHRONOUS }) != 0)
        skip("no such userfaultfd: %s", strerror(errno));
    CHECK(ioctl(faults, UFFDIO_REGISTER,
                &(struct uffdio_register){ { start, PAGES * PAGE }, UFFDIO_REGISTER_MODE_WP }) ==
          0);
    memset(table, 0, PAGES * PAGE);
    for (unsigned i = 0; i < PAGES; i++) {
        uint64_t found[3 * 64];
        struct scan scan = { sizeof scan,
                             PROTECT,
                             start,
                             start + PAGES * PAGE,
                             .found = (uintptr_t)found,
                             .room = 64,
                             .all = WRITTEN,
                             .wanted = WRITTEN };

        table[i * STRIDE] = block_new(i);
        CHECK(ioctl(pages, _IOWR('f', 16, struct scan), &scan) > 0);
        scrub();
        make_garbage(128 * KB);
    }
    for (unsigned i = 0; i < PAGES; i++)
        block_check(table[i * STRIDE], i);
    return pass();
}
