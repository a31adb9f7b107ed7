/* Programs for `besom profile`, by the name in the first argument. Build it with -O0. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long rounds;
static void *kept[1000];

static void load_table(void)
{
    for (int index = 0; index < 1000; index++)
        kept[index] = malloc(4000);
}

static void drop_table(void)
{
    for (int index = 0; index < 1000; index++)
        free(kept[index]);
}

static void format_line(void)
{
    free(malloc(20));
}

static void copy_file(void)
{
    void *from = malloc(500000);
    void *to = malloc(500000);
    free(from);
    free(to);
}

static void serve(void)
{
    for (int request = 0; request < 20000; request++)
        format_line();
    for (int request = 0; request < 10; request++)
        copy_file();
}

/* Each of the report's questions has another function for its answer. */
static void phases(void)
{
    usleep(20000);
    load_table();
    usleep(50000);
    drop_table();
    serve();
    kept[0] = calloc(1, 77);
    usleep(50000);
}

static void *churn(void *unused)
{
    void *recent[64] = { 0 };
    for (long round = 0; round < rounds + 64; round++) {
        free(recent[round % 64]);
        recent[round % 64] = round < rounds ? malloc(100) : NULL;
    }
    return NULL;
}

static void *leak(void *unused)
{
    for (long round = 0; round < rounds; round++)
        memset(malloc(1000), 0, 1000);
    return NULL;
}

static void in_four_threads(void *(*work)(void *))
{
    pthread_t threads[4];
    for (int index = 0; index < 4; index++)
        pthread_create(&threads[index], NULL, work, NULL);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
}

static void forks(void)
{
    load_table();
    if (fork() == 0) {
        drop_table();
        copy_file();
        _exit(0);
    }
    wait(NULL);
}

/* A stack of its own for each value of so many bits. */
static void branch(long path, int bits)
{
    if (!bits)
        format_line();
    else if (path & 1)
        branch((path - 1) / 2, bits - 1);
    else
        branch(path / 2, bits - 1);
}

static void branches(void)
{
    for (long path = 0; path < rounds; path++)
        branch(path, 20);
}

static void waits(void)
{
    char byte;
    load_table();
    memset(malloc(123), 0, 123);
    leak(NULL);
    if (write(STDOUT_FILENO, "ready\n", 6) < 0 || read(STDIN_FILENO, &byte, 1) < 0)
        abort();
}

int main(int argc, char **argv)
{
    const char *name = argv[1];
    rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(name, "phases") == 0) {
        phases();
    } else if (strcmp(name, "churns") == 0) {
        churn(NULL);
    } else if (strcmp(name, "threads") == 0) {
        in_four_threads(churn);
    } else if (strcmp(name, "leaks") == 0) {
        in_four_threads(leak);
    } else if (strcmp(name, "forks") == 0) {
        forks();
    } else if (strcmp(name, "branches") == 0) {
        branches();
    } else if (strcmp(name, "closes") == 0) {
        closefrom(3);
        branches();
    } else if (strcmp(name, "cramped") == 0) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 40000, 40000 });
        branches();
    } else if (strcmp(name, "waits") == 0) {
        waits();
    } else if (strcmp(name, "dies") == 0) {
        load_table();
        raise((int)rounds);
    }
    return 0;
}
