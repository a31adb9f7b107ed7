/* Calls that wait for ever, and fail with EINTR or return part of the data after any handler. */
#include "case.h"
#include <aio.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/socket.h>

static int queue, semaphores, stream[2], channel[2];
static volatile sig_atomic_t woken;

static void handler(int signal)
{
    woken = signal;
}

static void *in_sigsuspend(void *unused)
{
    sigset_t none;

    sigemptyset(&none);
    sigsuspend(&none);
    return woken ? unused : "sigsuspend";
}

static void *in_msgrcv(void *unused)
{
    long type;

    return msgrcv(queue, &type, 0, 0, 0) == 0 ? unused : "msgrcv";
}

static void *in_semop(void *unused)
{
    return semop(semaphores, &(struct sembuf){ .sem_op = -1 }, 1) == 0 ? unused : "semop";
}

static void *in_recv(void *unused)
{
    char pair[2];

    return recv(stream[0], pair, sizeof pair, MSG_WAITALL) == sizeof pair ? unused : "recv";
}

static void *in_aio_suspend(void *unused)
{
    static char byte;
    static struct aiocb request = { .aio_buf = &byte, .aio_nbytes = 1 };
    const struct aiocb *list[] = { &request };

    request.aio_fildes = channel[0];
    request.aio_sigevent.sigev_notify = SIGEV_NONE;
    CHECK(aio_read(&request) == 0);
    int result = aio_suspend(list, 1, &(struct timespec){ .tv_sec = 1000 });
    return result == 0 && aio_return(&request) == 1 ? unused : "aio_suspend";
}

static void prepare(void)
{
    sigset_t usr1;

    sigemptyset(&usr1);
    sigaddset(&usr1, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &usr1, NULL);
    signal(SIGUSR1, handler);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, stream) == 0 && pipe(channel) == 0);
    CHECK(write(stream[1], "", 1) == 1);
    CHECK((queue = msgget(IPC_PRIVATE, 0600)) >= 0);
    CHECK((semaphores = semget(IPC_PRIVATE, 1, 0600)) >= 0);
}

int main(void)
{
    const char *interrupted = NULL;

    prepare();
    pthread_t threads[] = { spawn(in_sigsuspend, NULL), spawn(in_msgrcv, NULL),
                            spawn(in_semop, NULL), spawn(in_recv, NULL),
                            spawn(in_aio_suspend, NULL) };

    sleep_ms(20);
    churn();
    pthread_kill(threads[0], SIGUSR1);
    CHECK(msgsnd(queue, &(long){ 1 }, 0, 0) == 0);
    CHECK(semop(semaphores, &(struct sembuf){ .sem_op = 1 }, 1) == 0);
    CHECK(write(stream[1], "", 1) == 1 && write(channel[1], "", 1) == 1);
    for (size_t i = 0; i < COUNT(threads); i++)
        interrupted = join(threads[i]) ?: interrupted;
    msgctl(queue, IPC_RMID, NULL);
    semctl(semaphores, 0, IPC_RMID);
    if (interrupted)
        fail("interrupted: %s", interrupted);
    return pass();
}
