/* A program maps a 512 MB database file, shared and writable, that is in the page cache, and
 * touches one page of it. Its resident size must not grow by the size of the file. */
#include "case.h"

int main(void)
{
    static char chunk[MB];
    char path[] = P_tmpdir "/mapped-XXXXXX";
    int file = mkstemp(path);

    CHECK(file >= 0 && unlink(path) == 0);
    fill(chunk, MB, 1);
    for (int i = 0; i < 512; i++)
        CHECK(write(file, chunk, MB) == MB);
    char *records = mmap(NULL, 512 * MB, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(records != MAP_FAILED);
    records[0] = 1;
    static void *live[20000];
    for (size_t i = 0; i < COUNT(live); i++)
        live[i] = memset(must_alloc(KB), 0x5d, KB);
    for (size_t i = 0; i < COUNT(live); i++)
        free(live[i]);
    if (peak_memory() > 128 * 1024)
        fail("peak memory was %ld MB with 20 MB allocated", peak_memory() / 1024);
    return pass();
}
