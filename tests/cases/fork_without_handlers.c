/* _Fork runs no fork handlers, and its child may still call write, whatever the parent's other
 * threads were in the middle of: passing pointers through a pipe, or collecting. */
#include "case.h"

static void pass_through(const int channel[2], void *pointer)
{
    void *received = NULL;

    CHECK(write(channel[1], &pointer, sizeof pointer) == sizeof pointer);
    CHECK(read(channel[0], &received, sizeof received) == sizeof received && received == pointer);
}

static void *messenger(void *pointer)
{
    int channel[2];

    CHECK(pipe(channel) == 0);
    while (churning)
        pass_through(channel, pointer);
    return NULL;
}

int main(void)
{
    void *pointer = must_alloc(1);
    int channel[2];
    pthread_t threads[] = { start_churner(), spawn(messenger, pointer) };

    CHECK(pipe(channel) == 0);
    for (int i = 0; churning && i < 200; i++) {
        pid_t child = _Fork();

        CHECK(child >= 0);
        if (child == 0) {
            alarm(10);
            pass_through(channel, pointer);
            _exit(0);
        }
        expect_exit(child, 0);
    }
    join(threads[0]);
    join(threads[1]);
    return pass();
}
