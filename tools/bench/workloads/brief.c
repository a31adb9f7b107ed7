/* Many short threads, as in a server that starts one for each request. Each allocates some blocks
 * of mixed sizes, frees most, and returns one as its result. Usage: brief [THREADS_AT_ONCE
 * [THOUSAND_THREADS]]. */
#include "workload.h"

#include <pthread.h>

enum { BLOCKS = 100, THREADS_MOST = 64 };

static void *serve(void *number)
{
    uint64_t seed = FIRST_SEED + (uintptr_t)number;
    struct buffer blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) {
        uint64_t bits = next_random(&seed);
        blocks[i] = buffer_new(spread_size(bits, 16, 7), bits);
    }
    for (size_t i = 1; i < BLOCKS; i++)
        buffer_release(&blocks[i]);
    return blocks[0].bytes;
}

int main(int argc, char **argv)
{
    long at_once = argument(argc, argv, 1, 4);
    if (at_once < 1 || at_once > THREADS_MOST)
        return 2;
    pthread_t threads[THREADS_MOST];
    for (long left = argument(argc, argv, 2, 20) * 1000; left > 0; left -= at_once) {
        for (long i = 0; i < at_once; i++)
            if (pthread_create(&threads[i], NULL, serve, (void *)(left - i)) != 0)
                abort();
        for (long i = 0; i < at_once; i++) {
            void *result;
            pthread_join(threads[i], &result);
            free(result);
        }
    }
    puts("ok");
    return 0;
}
