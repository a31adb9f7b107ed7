/* Many threads, as in a server with one for each connection. A request fills and frees some scratch
 * blocks, replaces one of the thread's session, and trades one with a table that all threads share.
 * Usage: crowd [THREADS [THOUSAND_REQUESTS_EACH]]. */
#include "workload.h"

#include <pthread.h>

enum { SESSION_SLOTS = 1024, SCRATCH_BLOCKS = 24, SHARED_SLOTS = 4096, MAX_THREADS = 1024 };

static struct shared_slot {
    pthread_mutex_t lock; /* guards buffer */
    struct buffer buffer;
} shared[SHARED_SLOTS];

static pthread_barrier_t all_alive;
static long requests;

static struct buffer random_buffer(uint64_t *seed)
{
    uint64_t bits = next_random(seed);
    return buffer_new(spread_size(bits, 16, (bits >> 32) % 16 ? 5 : 10), bits);
}

static struct buffer trade(struct shared_slot *slot, struct buffer mine)
{
    pthread_mutex_lock(&slot->lock);
    struct buffer theirs = slot->buffer;
    slot->buffer = mine;
    pthread_mutex_unlock(&slot->lock);
    return theirs;
}

static void serve_request(struct buffer *session, uint64_t *seed)
{
    struct buffer scratch[SCRATCH_BLOCKS];
    for (size_t i = 0; i < SCRATCH_BLOCKS; i++)
        scratch[i] = random_buffer(seed);
    struct buffer *kept = &session[next_random(seed) % SESSION_SLOTS];
    buffer_release(kept);
    *kept = random_buffer(seed);
    scratch[0] = trade(&shared[next_random(seed) % SHARED_SLOTS], scratch[0]);
    for (size_t i = 0; i < SCRATCH_BLOCKS; i++)
        buffer_release(&scratch[i]);
}

static void *serve(void *number)
{
    uint64_t seed = FIRST_SEED + (uintptr_t)number;
    struct buffer *session = calloc(SESSION_SLOTS, sizeof *session);
    pthread_barrier_wait(&all_alive);
    for (long i = 0; i < requests; i++)
        serve_request(session, &seed);
    pthread_barrier_wait(&all_alive);
    for (size_t i = 0; i < SESSION_SLOTS; i++)
        buffer_release(&session[i]);
    free(session);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argument(argc, argv, 1, 64);
    requests = argument(argc, argv, 2, 16) * 1000;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    for (size_t i = 0; i < SHARED_SLOTS; i++)
        pthread_mutex_init(&shared[i].lock, NULL);
    pthread_barrier_init(&all_alive, NULL, (unsigned)count);
    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, serve, (void *)i) != 0)
            abort();
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
