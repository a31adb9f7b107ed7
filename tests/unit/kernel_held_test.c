/* The stress cases show that held pointers survive. These show that they are let go again. */
#include "roots/kernel_held.h"

#include "os/lock.h"
#include "os/signal_mask.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

enum { MANY = 3000 };

static char *arena; /* each test takes addresses from it that no other uses */

static void *fresh_pointer(void)
{
    static size_t used;
    if (!arena)
        arena = malloc(4 * MANY);
    return arena + used++;
}

struct search {
    const void *pointer;
    bool found;
};

static void search_range(struct range range, void *context)
{
    struct search *search = context;
    for (uintptr_t word = range.start; word < range.end; word += sizeof(void *))
        search->found |=
            (*(uintptr_t *)word & ADDRESS_MASK) == ((uintptr_t)search->pointer & ADDRESS_MASK);
}

static bool is_held(const void *pointer)
{
    struct search search = { pointer, false };
    uint64_t mask = signal_mask_block(ALL_SIGNALS);
    lock_take(LOCK_KERNEL_HELD);
    kernel_held_visit(search_range, &search);
    lock_give(LOCK_KERNEL_HELD);
    signal_mask_restore(mask);
    return search.found;
}

static void pointer_is_found_at_every_offset_if_whole(void **state)
{
    void *pointer = fresh_pointer();
    for (size_t offset = 0; offset <= 24; offset++) {
        char bytes[32];
        memset(bytes, (int)((uintptr_t)pointer >> 40), sizeof bytes);
        memcpy(bytes + offset, &pointer, sizeof pointer);
        assert_ptr_equal(kernel_held_find_pointer(bytes, bytes + sizeof bytes), bytes + offset);
        assert_null(kernel_held_find_pointer(bytes, bytes + offset + sizeof pointer - 1));
        assert_null(kernel_held_find_pointer(bytes + offset + 1, bytes + sizeof bytes));
    }
}

static void each_copy_in_a_pipe_is_counted(void **state)
{
    void *pointer = fresh_pointer();
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    for (int copy = 0; copy < 2; copy++)
        assert_int_equal(write(ends[1], &pointer, sizeof pointer), sizeof pointer);
    for (int copy = 0; copy < 2; copy++) {
        assert_true(is_held(pointer));
        assert_int_equal(read(ends[0], &pointer, sizeof pointer), sizeof pointer);
    }
    assert_false(is_held(pointer));
}

static void failed_write_and_write_to_a_file_hold_nothing(void **state)
{
    void *pointer = fresh_pointer();
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[0], &pointer, sizeof pointer), -1);
    assert_int_equal(write(memfd_create("file", 0), &pointer, sizeof pointer), sizeof pointer);
    assert_false(is_held(pointer));
}

static void socket_and_eventfd_let_go_when_read(void **state)
{
    void *pointer = fresh_pointer();
    struct msghdr header = { .msg_iov = &(struct iovec){ &pointer, sizeof pointer },
                             .msg_iovlen = 1 };
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), 0);
    assert_int_equal(sendmsg(ends[1], &header, 0), sizeof pointer);
    assert_int_equal(recvmsg(ends[0], &header, MSG_PEEK), sizeof pointer);
    assert_true(is_held(pointer));
    assert_int_equal(recvmsg(ends[0], &header, 0), sizeof pointer);
    assert_false(is_held(pointer));

    int event = eventfd(0, 0);
    assert_int_equal(eventfd_write(event, (uintptr_t)pointer), 0);
    assert_true(is_held(pointer));
    assert_int_equal(read(event, &pointer, sizeof pointer), sizeof pointer);
    assert_false(is_held(pointer));
}

static void system_v_message_is_held_until_received(void **state)
{
    struct {
        long type;
        void *pointer;
    } message = { 1, fresh_pointer() };
    int queue = msgget(IPC_PRIVATE, 0600);
    msgsnd(queue, &message, sizeof message.pointer, 0);
    bool held_in_queue = is_held(message.pointer);
    msgrcv(queue, &message, sizeof message.pointer, 0, IPC_NOWAIT);
    msgctl(queue, IPC_RMID, NULL);
    assert_true(held_in_queue);
    assert_false(is_held(message.pointer));
}

static volatile sig_atomic_t handled;

static void note_signal(int number, siginfo_t *info, void *context)
{
    handled = 1;
}

static void queued_value_is_held_until_its_handler_runs(void **state)
{
    void *pointer = fresh_pointer();
    struct sigaction action = { .sa_sigaction = note_signal, .sa_flags = SA_SIGINFO };
    sigaddset(&action.sa_mask, SIGUSR1);
    assert_int_equal(sigaction(SIGUSR1, &action, NULL), 0);
    sigprocmask(SIG_BLOCK, &action.sa_mask, NULL);
    assert_int_equal(sigqueue(getpid(), SIGUSR1, (union sigval){ .sival_ptr = pointer }), 0);
    assert_true(is_held(pointer));
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
    while (!handled)
        usleep(1000); /* Valgrind delivers signals a little late */
    assert_false(is_held(pointer));
}

static void timer_value_is_held_until_deleted(void **state)
{
    struct sigevent event = { .sigev_notify = SIGEV_NONE,
                              .sigev_value.sival_ptr = fresh_pointer() };
    timer_t timer;
    assert_int_equal(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    assert_true(is_held(event.sigev_value.sival_ptr));
    assert_int_equal(timer_delete(timer), 0);
    assert_false(is_held(event.sigev_value.sival_ptr));
}

static void control(int epoll, int operation, int descriptor, void *pointer)
{
    struct epoll_event event = { .events = EPOLLIN, .data.ptr = pointer };
    assert_int_equal(epoll_ctl(epoll, operation, descriptor, &event), 0);
}

static void epoll_lets_go_on_change_and_deletion(void **state)
{
    void *first = fresh_pointer();
    void *tagged = (void *)((uintptr_t)fresh_pointer() | (uintptr_t)0xbeef << 48);
    int epoll = epoll_create1(0);
    int event = eventfd(0, 0);
    control(epoll, EPOLL_CTL_ADD, event, first);
    assert_true(is_held(first));
    control(epoll, EPOLL_CTL_MOD, event, tagged);
    assert_false(is_held(first));
    assert_true(is_held(tagged));
    control(epoll, EPOLL_CTL_DEL, event, NULL);
    assert_false(is_held(tagged));
}

static void closed_descriptor_is_let_go_in_time_unless_duplicated(void **state)
{
    void *duplicated = fresh_pointer();
    void *closed = fresh_pointer();
    int epoll = epoll_create1(0);
    for (int round = 0; round < MANY / 4; round++) {
        int event = eventfd(0, 0);
        control(epoll, EPOLL_CTL_ADD, event,
                round == 0 ? duplicated : (round == 1 ? closed : fresh_pointer()));
        if (round == 0)
            assert_true(dup(event) >= 0);
        close(event);
    }
    assert_true(is_held(duplicated));
    assert_false(is_held(closed));
}

static void table_keeps_its_entries_as_it_grows_and_shrinks(void **state)
{
    static void *pointers[MANY];
    for (size_t index = 0; index < MANY; index++)
        assert_true(kernel_held_add(HOLDER_QUEUE, (uintptr_t)(pointers[index] = fresh_pointer())));
    for (size_t index = 0; index < MANY; index++)
        if (index % 100)
            kernel_held_remove(HOLDER_QUEUE, (uintptr_t)pointers[index]);
    for (int round = 0; round < 10; round++)
        assert_true(kernel_held_add(HOLDER_UNKNOWN, (uintptr_t)fresh_pointer()));
    for (size_t index = 0; index < MANY; index++)
        assert_int_equal(is_held(pointers[index]), index % 100 == 0);
    for (size_t index = 0; index < MANY; index += 100)
        kernel_held_remove(HOLDER_QUEUE, (uintptr_t)pointers[index]);
    assert_false(kernel_held_any(HOLDER_QUEUE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pointer_is_found_at_every_offset_if_whole),
        cmocka_unit_test(each_copy_in_a_pipe_is_counted),
        cmocka_unit_test(failed_write_and_write_to_a_file_hold_nothing),
        cmocka_unit_test(socket_and_eventfd_let_go_when_read),
        cmocka_unit_test(system_v_message_is_held_until_received),
        cmocka_unit_test(queued_value_is_held_until_its_handler_runs),
        cmocka_unit_test(timer_value_is_held_until_deleted),
        cmocka_unit_test(epoll_lets_go_on_change_and_deletion),
        cmocka_unit_test(closed_descriptor_is_let_go_in_time_unless_duplicated),
        cmocka_unit_test(table_keeps_its_entries_as_it_grows_and_shrinks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
