/* A server sends from a mapped file, which is then truncated. The next write fails with EFAULT;
 * reading the buffer first would raise SIGBUS. */
#include "case.h"

int main(void)
{
    int file = memfd_create("document", 0);
    int channel[2];

    free(must_alloc(1));
    CHECK(file >= 0 && ftruncate(file, PAGE) == 0 && pipe(channel) == 0);
    const char *view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, 0);
    CHECK(view != MAP_FAILED && write(channel[1], view, 100) == 100);
    CHECK(ftruncate(file, 0) == 0);
    CHECK(write(channel[1], view, 100) == -1 && errno == EFAULT);
    return pass();
}
