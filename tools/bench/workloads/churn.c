/* malloc and free as a correct program uses them: mixed sizes, random lifetimes.
 * With more than one thread, one block in 16 is freed by whichever thread finds it.
 * Usage: churn [THREADS [MILLION_OPERATIONS_EACH]]. */
#include "heap.h"

#include <pthread.h>
#include <stdatomic.h>

enum { OWN_SLOTS = 8192, SHARED_SLOTS = 1024, MAX_THREADS = 64 };

static _Atomic(size_t *) shared[SHARED_SLOTS];
static long operations, threads;

static size_t random_size(uint64_t bits)
{
    size_t limit = bits % 256 == 0 ? 16384 : bits % 8 == 0 ? 1024 : 128;
    return sizeof(size_t) + ((bits >> 8) & (limit - 1));
}

static void *work(void *thread_number)
{
    uint64_t seed = 88172645463325252U + (uintptr_t)thread_number;
    size_t **own = calloc(OWN_SLOTS, sizeof *own);
    for (long i = 0; i < operations; i++) {
        uint64_t bits = next_random(&seed);
        size_t slot = (bits >> 32) % OWN_SLOTS;
        size_t *old = own[slot];
        if (old && *old != slot)
            abort();
        if (threads > 1 && i % 16 == 0)
            old = atomic_exchange(&shared[slot % SHARED_SLOTS], old);
        free(old);
        own[slot] = malloc(random_size(bits));
        *own[slot] = slot;
    }
    for (size_t slot = 0; slot < OWN_SLOTS; slot++)
        free(own[slot]);
    free(own);
    return NULL;
}

int main(int argc, char **argv)
{
    threads = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    operations = (argc > 2 ? strtol(argv[2], NULL, 10) : 40) * 1000000;
    if (threads < 1 || threads > MAX_THREADS)
        return 2;
    pthread_t ids[MAX_THREADS] = { 0 };
    for (long i = 1; i < threads; i++)
        pthread_create(&ids[i], NULL, work, (void *)i);
    work(NULL);
    for (long i = 1; i < threads; i++)
        pthread_join(ids[i], NULL);
    puts("ok");
    return 0;
}
