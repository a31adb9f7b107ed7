/* A server whose threads come and go: each replaces blocks at random in a table, then leaves the
 * table to a new thread, so most blocks are freed by a thread that did not allocate them. Usage:
 * handoff [THREADS] */
#include "workload.h"

#include <pthread.h>

enum { SLOTS = 5000, STEPS = 250000, GENERATIONS = 120, THREADS_MOST = 64 };

static struct table {
    char *slots[SLOTS];
    uint64_t seed;
} tables[THREADS_MOST];

static void *serve(void *argument)
{
    struct table *table = argument;
    uint64_t seed = table->seed;

    for (int step = 0; step < STEPS; step++) {
        uint64_t draw = next_random(&seed);
        size_t slot = draw % SLOTS, size = 8 + (draw >> 32) % 1000;
        free(table->slots[slot]);
        char *block = table->slots[slot] = malloc(size);
        block[0] = block[size - 1] = (char)step;
    }
    table->seed = seed;
    return NULL;
}

int main(int argc, char **argv)
{
    int count = (int)argument(argc, argv, 1, 2);
    pthread_t threads[THREADS_MOST];

    if (count < 1 || count > THREADS_MOST)
        return 2;
    for (int i = 0; i < count; i++) {
        tables[i].seed = FIRST_SEED + (uint64_t)i;
        for (int slot = 0; slot < SLOTS; slot++)
            tables[i].slots[slot] = malloc(8 + (size_t)slot % 1000);
    }
    for (int generation = 0; generation < GENERATIONS; generation++) {
        for (int i = 0; i < count; i++)
            pthread_create(&threads[i], NULL, serve, &tables[(i + generation) % count]);
        for (int i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
    }
}
