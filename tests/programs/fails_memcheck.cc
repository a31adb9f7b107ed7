// Tests for CTest to run, by their names. Most have what Valgrind calls defects.
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <pthread.h>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

extern "C" void __lsan_ignore_object(const void *) __attribute__((weak));

struct Node {
    Node *next;
    char rest[24];
};

struct Counted {
    ~Counted()
    {
        puts("gone");
    }
};

void *volatile kept[5];

static Node *list_of(int count, Node *next)
{
    for (; count > 0; count--) {
        Node *node = static_cast<Node *>(malloc(sizeof(Node)));
        node->next = next;
        next = node;
    }
    return next;
}

static void is_clean()
{
    time_t now = time(nullptr);
    setlocale(LC_ALL, "C.UTF-8");
    setenv("SOME", "thing", 1);
    printf("printed once in %d\n", localtime(&now)->tm_year);
    pthread_t thread;
    pthread_create(
        &thread, nullptr, [](void *) -> void * { return nullptr; }, nullptr);
    pthread_join(thread, nullptr);
}

static void leaks()
{
    list_of(5, nullptr);
    for (int i = 0; i < 3; i++)
        kept[0] = strdup("lost");
    kept[0] = new int[4], kept[0] = new int[4];
    kept[0] = malloc(99);
    if (__lsan_ignore_object)
        __lsan_ignore_object(kept[0]);
    kept[0] = nullptr;
}

static void loses_cycle()
{
    Node *last = list_of(1, nullptr);
    last->next = list_of(3, last);
}

static void keeps()
{
    kept[4] = list_of(3, nullptr);
    kept[0] = static_cast<Node *>(kept[4])->rest;
    kept[1] = static_cast<char *>(malloc(64)) + 20;
    kept[2] = new Counted[3];
    kept[3] = fopen("/dev/null", "w");
    fputs("buffered", static_cast<FILE *>(kept[3]));
}

static void leaves_thread()
{
    pthread_t thread;
    puts("buffered");
    pthread_create(
        &thread, nullptr, [](void *) -> void * { return pause(), nullptr; }, nullptr);
}

static void forks()
{
    list_of(1, nullptr);
    if (fork() == 0)
        kept[0] = calloc(1, 70), kept[0] = nullptr;
    wait(nullptr);
}

static void executes()
{
    if (fork() == 0)
        execl(program_invocation_name, program_invocation_name, "loses_cycle", nullptr);
    wait(nullptr);
}

static void frees_twice()
{
    kept[0] = malloc(30);
    free(kept[0]);
    free(kept[0]);
    list_of(1, nullptr);
}

static void overflows()
{
    kept[0] = malloc(10);
    static_cast<char *>(kept[0])[10] = 'x';
    free(kept[0]);
}

static void scrub()
{
    volatile char below[16384];
    for (volatile char &byte : below)
        byte = 0;
}

int main(int, char **arguments)
{
    std::map<std::string, void (*)()>{
        { "is_clean", is_clean },           { "leaks", leaks },
        { "loses_cycle", loses_cycle },     { "keeps", keeps },
        { "leaves_thread", leaves_thread }, { "forks", forks },
        { "executes", executes },           { "frees_twice", frees_twice },
        { "overflows", overflows },
    }
        .at(arguments[1])();
    scrub();
}
