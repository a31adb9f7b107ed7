/* Correct programs whose stale words or guard pages could mislead a checker.
 * Usage: leaves_stale_words recursion|buffer|guard */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

#define PAGE getpagesize()

static void **volatile kept;

NOINLINE static void allocate_and_free(int count)
{
    while (count-- > 0)
        free(malloc(100));
}

NOINLINE static long recurse(int depth)
{
    void *volatile block = malloc(32);
    return (depth ? recurse(depth - 1) : 0) + (block != NULL);
}

/* Dead frames point to blocks that are reclaimed, and whose slots are used again. */
static void recursion(void)
{
    for (int i = 0; i < 300000; i++) {
        void **node = malloc(32);
        *node = kept;
        kept = node;
    }
    for (int round = 0; round < 3; round++) {
        recurse(40000);
        for (int i = 0; i < 2000000; i++)
            USE(malloc(32));
    }
}

NOINLINE static void leak_below_buffer(void)
{
    struct {
        char *leaked[20];
        char line[8192];
    } frame;
    for (int i = 0; i < 20; i++)
        frame.leaked[i] = strdup("leaked");
    USE(&frame);
}

/* A buffer that is never filled brings the words of a dead frame back into the roots. */
NOINLINE static void work_with_buffer(void)
{
    char path[16384];
    USE(path);
    allocate_and_free(500);
    USE(path);
}

NOINLINE static void leak_pages(void)
{
    for (int i = 0; i < 3; i++)
        memset(aligned_alloc(PAGE, PAGE), 1, PAGE);
}

static void guard_a_neighbour(void)
{
    void *page = aligned_alloc(PAGE, PAGE);
    mprotect(page, PAGE, PROT_READ);
    allocate_and_free(500);
    mprotect(page, PAGE, PROT_READ | PROT_WRITE);
    free(page);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "recursion") == 0) {
        recursion();
    } else if (strcmp(argv[1], "buffer") == 0) {
        leak_below_buffer();
        allocate_and_free(100);
        work_with_buffer();
    } else {
        leak_pages();
        allocate_and_free(200);
        guard_a_neighbour();
    }
    return 0;
}
