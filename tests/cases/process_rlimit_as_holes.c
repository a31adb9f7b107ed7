/* Under a generous RLIMIT_AS, every other 16 KB block is freed. A thread must still get its stack.
 */
#include "case.h"
#include <sys/resource.h>

static void *blocks[150000];

static void *nothing(void *unused)
{
    return unused;
}

int main(void)
{
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){ 8192 * MB, 8192 * MB }) == 0);
    for (size_t i = 0; i < COUNT(blocks); i++)
        blocks[i] = must_alloc(16 * KB);
    for (size_t i = 0; i < COUNT(blocks); i += 2)
        free(blocks[i]);
    join(spawn(nothing, NULL));
    return pass();
}
