/* A foreign function interface opens libc by name and looks its functions up there. */
#include "case.h"

static int queue[2];

NOINLINE static void enqueue(ssize_t (*libc_write)(int, const void *, size_t))
{
    void *jobs[BLOCKS];

    blocks_new(jobs);
    CHECK(libc_write(queue[1], jobs, sizeof jobs) == sizeof jobs);
}

int main(void)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    void *(*libc_calloc)(size_t, size_t) = plugin_symbol(libc, "calloc");
    void (*libc_free)(void *) = plugin_symbol(libc, "free");

    CHECK(pipe(queue) == 0);
    enqueue(plugin_symbol(libc, "write"));
    churn();

    void **jobs = libc_calloc(BLOCKS, sizeof *jobs);

    CHECK(read(queue[0], jobs, BLOCKS * sizeof *jobs) == BLOCKS * sizeof *jobs);
    blocks_check(jobs);
    for (int i = 0; i < BLOCKS; i++)
        libc_free(disguise(jobs[i]));
    free(jobs);
    return pass();
}
