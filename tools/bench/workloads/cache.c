/* Latency: a server-like loop over a large, pointer-rich live heap. Each request
 * builds a short-lived list, and one in eight replaces a random cache entry.
 * The program times its own requests, so every stall counts, whatever its cause.
 * Usage: cache [LIVE_MIB [MILLION_REQUESTS [IDLE_THREADS [guard]]]]. Prints one line of JSON.
 * With the last, a page of one block is a guard for a moment, before all else. */
#include "heap.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ENTRY_CELLS = 16, SCRATCH_CELLS = 24, MAX_STALL_US = 1 << 16 };

struct cell {
    struct cell *next;
    uint64_t key, position, padding;
};

static uint32_t requests_by_us[MAX_STALL_US + 1];

static struct cell *build(uint64_t key, int length)
{
    struct cell *head = NULL;
    for (int i = 0; i < length; i++) {
        struct cell *cell = NEW(sizeof *cell);
        STORE(cell->next, head);
        cell->key = key;
        cell->position = (uint64_t)i;
        head = cell;
    }
    return head;
}

static void verify(const struct cell *cell, uint64_t key, int length)
{
    for (int i = length - 1; i >= 0; i--, cell = cell->next) {
        if (!cell || cell->key != key || cell->position != (uint64_t)i) {
            fprintf(stderr, "list %lu is corrupt\n", (unsigned long)key);
            exit(1);
        }
    }
}

static void release(struct cell *cell)
{
    while (MUST_FREE && cell) {
        struct cell *next = cell->next;
        free(cell);
        cell = next;
    }
}

static long requests_over(int microseconds)
{
    long total = 0;
    for (int us = microseconds; us <= MAX_STALL_US; us++)
        total += requests_by_us[us];
    return total;
}

static void *sit_idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void start_idle_threads(long count)
{
    for (pthread_t thread; count > 0; count--)
        if (pthread_create(&thread, NULL, sit_idle, NULL) != 0)
            abort();
}

static void guard_a_page(void)
{
    static void *volatile stack;
    stack = aligned_alloc(4096, 65536);
    if (mprotect(stack, 4096, PROT_NONE) != 0 || mprotect(stack, 4096, PROT_READ | PROT_WRITE) != 0)
        abort();
}

int main(int argc, char **argv)
{
    HEAP_START();
    start_idle_threads(argc > 3 ? strtol(argv[3], NULL, 10) : 0);
    if (argc > 4)
        guard_a_page();
    size_t live_mib = argc > 1 ? strtoul(argv[1], NULL, 10) : 256;
    long requests = (argc > 2 ? strtol(argv[2], NULL, 10) : 8) * 1000000;
    size_t entries = (live_mib << 20) / (ENTRY_CELLS * sizeof(struct cell));
    struct cell **table = NEW(entries * sizeof *table);
    for (size_t i = 0; i < entries; i++)
        STORE(table[i], build(i, ENTRY_CELLS));

    uint64_t seed = 88172645463325252U, start = now_ns(), before = start, longest = 0;
    for (long i = 0; i < requests; i++) {
        struct cell *scratch = build(0, SCRATCH_CELLS);
        if (i % 8 == 0) {
            size_t slot = next_random(&seed) % entries;
            verify(table[slot], slot, ENTRY_CELLS);
            release(table[slot]);
            STORE(table[slot], build(slot, ENTRY_CELLS));
        }
        verify(scratch, 0, SCRATCH_CELLS);
        release(scratch);

        uint64_t after = now_ns(), us = (after - before) / 1000;
        requests_by_us[us < MAX_STALL_US ? us : MAX_STALL_US]++;
        longest = us > longest ? us : longest;
        before = after;
    }
    for (size_t i = 0; i < entries; i++)
        verify(table[i], i, ENTRY_CELLS);

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("{\"seconds\": %.3f, \"longest_ms\": %.3f, \"over_1ms\": %ld, \"over_10ms\": %ld, "
           "\"peak_mib\": %ld}\n",
           (double)(before - start) / 1e9, (double)longest / 1e3, requests_over(1000),
           requests_over(10000), usage.ru_maxrss >> 10);
    return 0;
}
