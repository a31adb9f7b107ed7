/* Each job is queued twice, and also logged to a file. Reading one copy back, or reading the log,
 * leaves the other in the pipe. */
#include "case.h"

static int queue[2], log_file;

NOINLINE static void enqueue_twice(void)
{
    void *jobs[BLOCKS];

    blocks_new(jobs);
    CHECK(write(queue[1], jobs, sizeof jobs) == sizeof jobs);
    CHECK(write(queue[1], jobs, sizeof jobs) == sizeof jobs);
    CHECK(write(log_file, jobs, sizeof jobs) == sizeof jobs);
}

NOINLINE static void check_from(int descriptor)
{
    void *jobs[BLOCKS];

    CHECK(read(descriptor, jobs, sizeof jobs) == sizeof jobs);
    blocks_check(jobs);
}

int main(void)
{
    CHECK(pipe(queue) == 0 && (log_file = memfd_create("log", 0)) >= 0);
    enqueue_twice();
    check_from(queue[0]);
    for (int i = 0; i < 2; i++) {
        CHECK(lseek(log_file, 0, SEEK_SET) == 0);
        check_from(log_file);
    }
    churn();
    check_from(queue[0]);
    return pass();
}
