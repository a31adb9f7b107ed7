/* The only pointers to some blocks lie in memfd_secret memory, which the process itself can read
 * but the kernel will not copy. */
#include "case.h"
#include <sys/syscall.h>

int main(void)
{
    int file = (int)syscall(SYS_memfd_secret, 0);
    if (file < 0)
        skip("no memfd_secret: %s", strerror(errno));
    CHECK(ftruncate(file, PAGE) == 0);
    void **slots = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(slots != MAP_FAILED);
    blocks_new(slots);
    churn();
    blocks_check(slots);
    return pass();
}
