/* A worker inherits a table in shared memory. Until it touches the table, those pages are neither
 * present nor swapped in its own page tables. */
#include "case.h"

int main(void)
{
    void **table = mmap(NULL, MB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    CHECK(table != MAP_FAILED);
    table += MB / 2 / sizeof *table;
    blocks_new(table);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        churn();
        blocks_check(table);
        _exit(0);
    }
    expect_exit(child, 0);
    return pass();
}
