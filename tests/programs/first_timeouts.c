/* In each of many processes, two threads set their first socket timeout at once. Either may read
 * through stdio next, so neither call may return while stdio still has libc's own read method. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROCESSES = 200, THREADS = 2, READ_METHOD = 14 };

static void *const volatile *methods;
static void *libc_read;
static atomic_int arrived;

static void *set_timeout(void *unused)
{
    struct timeval timeout = { .tv_sec = 1 };
    int endpoint = socket(AF_UNIX, SOCK_STREAM, 0);
    for (arrived++; arrived < THREADS;)
        sched_yield();
    if (setsockopt(endpoint, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        methods[READ_METHOD] == libc_read)
        _exit(1);
    return unused;
}

static void race(void)
{
    pthread_t other;
    if (pthread_create(&other, NULL, set_timeout, NULL) != 0)
        _exit(2);
    set_timeout(NULL);
    _exit(pthread_join(other, NULL));
}

int main(void)
{
    methods = dlsym(RTLD_DEFAULT, "_IO_file_jumps");
    libc_read = dlsym(RTLD_DEFAULT, "_IO_file_read");
    if (!methods || methods[READ_METHOD] != libc_read)
        return 2;
    int failures = 0;
    for (int i = 0, status; i < PROCESSES; i++) {
        if (fork() == 0)
            race();
        failures += wait(&status) < 0 || status != 0;
    }
    printf("%d returned early\n", failures);
    return 0;
}
