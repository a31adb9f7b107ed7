/* holds_by_odd_pointers SCENARIO SIZE
 * Holds blocks only by pointers that some of the collector's rules do not count, and neither writes
 * nor frees them; or leaks blocks beside words that look like such pointers. */
#include <besom.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#pragma weak besom_alloc
#pragma weak besom_collect

enum { BLOCKS = 100, RANDOM_WORDS = 4 << 20, TAG_SHIFT = 48 };

static size_t size;
static uintptr_t *volatile table;
static void *volatile *volatile neighbours;
static void *volatile latest;
static uint64_t *volatile noise;

static void check_thrice(void)
{
    for (int count = 0; count < 3; count++)
        besom_collect();
}

/* Each block has a live one on either side. */
__attribute__((noinline)) static void keep_ends(void *(*allocate)(size_t size))
{
    for (int index = 0; index < BLOCKS; index++) {
        table[index] = (uintptr_t)allocate(size) + size;
        neighbours[index] = allocate(size);
    }
}

static void malloc_ends(void)
{
    keep_ends(malloc);
}

static void *by_realloc(size_t wanted)
{
    return realloc(malloc(wanted - 1), wanted);
}

static void realloc_ends(void)
{
    keep_ends(by_realloc);
}

static void *by_header(size_t wanted)
{
    return besom_alloc(wanted);
}

static void header_ends(void)
{
    keep_ends(by_header);
}

static void usable_ends(void)
{
    for (int index = 0; index < BLOCKS; index++) {
        void *block = malloc(size);
        table[index] = (uintptr_t)block + malloc_usable_size(block);
    }
}

/* The blocks that take the place of freed ones leak, while the old ends are still about. */
static void dangling_ends(void)
{
    for (int index = 0; index < BLOCKS; index++) {
        char *block = malloc(size);
        table[index] = (uintptr_t)block + size;
        free(block);
        latest = malloc(size);
    }
    check_thrice();
    for (int index = 0; index < BLOCKS; index++)
        latest = malloc(size);
}

static void leaks_before_live(void)
{
    for (int index = 0; index < BLOCKS; index++) {
        latest = malloc(size);
        neighbours[index] = malloc(size);
    }
}

__attribute__((noinline)) static void keep_tagged(int count, uintptr_t tag)
{
    for (int index = 0; index < count; index++) {
        char *block = malloc(size);
        table[index] = (uintptr_t)(block + size / 2) | tag << TAG_SHIFT;
    }
}

static void one_tagged(void)
{
    keep_tagged(1, 0x1234);
}

static void many_tagged(void)
{
    keep_tagged(BLOCKS, 0x1234);
}

static void byte_tagged(void)
{
    keep_tagged(BLOCKS, 0x12);
}

static void make_noise(void)
{
    static uint64_t state = 88172645463325252U;
    noise = noise ? noise : malloc(RANDOM_WORDS * sizeof *noise);
    for (size_t index = 0; index < RANDOM_WORDS; index++) {
        state ^= state << 13;
        state ^= state >> 7;
        noise[index] = state ^= state << 17;
    }
}

static void tagged_beside_noise(void)
{
    make_noise();
    one_tagged();
}

/* About one word of the noise points into each 32 MiB of them. */
static void leaks_beside_noise(void)
{
    make_noise();
    for (int index = 0; index < BLOCKS; index++)
        latest = malloc(size);
    check_thrice();
    make_noise();
}

static const struct scenario {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    { "malloc_ends", malloc_ends },
    { "realloc_ends", realloc_ends },
    { "header_ends", header_ends },
    { "usable_ends", usable_ends },
    { "dangling_ends", dangling_ends },
    { "leaks_before_live", leaks_before_live },
    { "one_tagged", one_tagged },
    { "many_tagged", many_tagged },
    { "byte_tagged", byte_tagged },
    { "tagged_beside_noise", tagged_beside_noise },
    { "leaks_beside_noise", leaks_beside_noise },
};

/* Overwrites the plain pointers that the scenario has left on the stack. */
__attribute__((noinline)) static void scrub(void)
{
    char area[16384];
    explicit_bzero(area, sizeof area);
}

int main(int argc, char **argv)
{
    size = strtoul(argv[2], NULL, 10);
    table = calloc(BLOCKS + 1, sizeof *table);
    neighbours = calloc(BLOCKS + 1, sizeof *neighbours);
    for (size_t index = 0; index < sizeof scenarios / sizeof *scenarios; index++) {
        if (strcmp(argv[1], scenarios[index].name) == 0) {
            scenarios[index].run();
            latest = NULL;
            scrub();
            check_thrice();
            return 0;
        }
    }
    return 2;
}
