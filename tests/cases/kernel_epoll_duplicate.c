/* A registration outlives its descriptor while a duplicate is open, even as the number is used for
 * hundreds of others. A call that fails changes no registration. */
#include "case.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>

static int epoll, connections[BLOCKS];

static int control(int operation, int descriptor, void *pointer)
{
    struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT, .data.ptr = pointer };

    return epoll_ctl(epoll, operation, descriptor, &event);
}

NOINLINE static void add_connection(unsigned id)
{
    int descriptor = eventfd(0, 0);

    CHECK(control(EPOLL_CTL_ADD, descriptor, must_alloc(1)) == 0);
    CHECK(control(EPOLL_CTL_MOD, descriptor, block_new(id)) == 0);
    CHECK(control(EPOLL_CTL_ADD, descriptor, must_alloc(1)) == -1 && errno == EEXIST);
    connections[id] = id % 2 ? descriptor : dup(descriptor);
    CHECK(id % 2 || close(descriptor) == 0);
}

NOINLINE static void serve_briefly(int deletes)
{
    int descriptor = eventfd(0, 0);

    CHECK(control(EPOLL_CTL_ADD, descriptor, must_alloc(1)) == 0);
    CHECK(!deletes || control(EPOLL_CTL_DEL, descriptor, NULL) == 0);
    CHECK(close(descriptor) == 0);
}

int main(void)
{
    epoll = epoll_create1(0);
    for (unsigned id = 0; id < BLOCKS; id++) {
        add_connection(id);
        for (int i = 0; i < 100; i++)
            serve_briefly(i % 3 == 0);
    }
    churn();
    for (unsigned id = 0; id < BLOCKS; id++) {
        struct epoll_event event;

        CHECK(eventfd_write(connections[id], 1) == 0);
        CHECK(epoll_wait(epoll, &event, 1, -1) == 1);
        block_check(event.data.ptr, id);
    }
    return pass();
}
