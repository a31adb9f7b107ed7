/* Producers and consumers: every message is allocated by one thread, and read and freed by another.
 * They travel in batches through one bounded queue.
 * Usage: relay [PAIRS [THOUSAND_BATCHES_EACH]]. */
#include "workload.h"

#include <pthread.h>

enum { BATCH_MESSAGES = 256, QUEUE_BATCHES = 256, MAX_PAIRS = 32 };

struct batch {
    struct buffer messages[BATCH_MESSAGES];
};

static struct {
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_room, has_batch;
    struct batch *batches[QUEUE_BATCHES];
    size_t sent, received;
} queue = { .lock = PTHREAD_MUTEX_INITIALIZER,
            .has_room = PTHREAD_COND_INITIALIZER,
            .has_batch = PTHREAD_COND_INITIALIZER };

static long batches_each;

static void send_batch(struct batch *batch)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.sent - queue.received == QUEUE_BATCHES)
        pthread_cond_wait(&queue.has_room, &queue.lock);
    queue.batches[queue.sent++ % QUEUE_BATCHES] = batch;
    pthread_mutex_unlock(&queue.lock);
    pthread_cond_signal(&queue.has_batch);
}

static struct batch *receive_batch(void)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.sent == queue.received)
        pthread_cond_wait(&queue.has_batch, &queue.lock);
    struct batch *batch = queue.batches[queue.received++ % QUEUE_BATCHES];
    pthread_mutex_unlock(&queue.lock);
    pthread_cond_signal(&queue.has_room);
    return batch;
}

static struct batch *batch_new(uint64_t *seed)
{
    struct batch *batch = malloc(sizeof *batch);
    for (size_t i = 0; i < BATCH_MESSAGES; i++) {
        uint64_t bits = next_random(seed);
        batch->messages[i] = buffer_new(spread_size(bits, 16, 6), bits);
    }
    return batch;
}

/* The queue starts full, so that the peak does not depend on which side is faster. */
static void fill_queue(void)
{
    uint64_t seed = FIRST_SEED - 1;
    for (size_t i = 0; i < QUEUE_BATCHES; i++)
        send_batch(batch_new(&seed));
}

static void *produce(void *number)
{
    uint64_t seed = FIRST_SEED + (uintptr_t)number;
    for (long i = 0; i < batches_each; i++)
        send_batch(batch_new(&seed));
    return NULL;
}

static void *consume(void *unused)
{
    for (long i = 0; i < batches_each; i++) {
        struct batch *batch = receive_batch();
        for (size_t message = 0; message < BATCH_MESSAGES; message++)
            buffer_release(&batch->messages[message]);
        free(batch);
    }
    return unused;
}

int main(int argc, char **argv)
{
    long pairs = argument(argc, argv, 1, 1);
    batches_each = argument(argc, argv, 2, 20) * 1000;
    if (pairs < 1 || pairs > MAX_PAIRS)
        return 2;
    fill_queue();
    pthread_t threads[2 * MAX_PAIRS];
    for (long i = 0; i < 2 * pairs; i++)
        if (pthread_create(&threads[i], NULL, i % 2 ? consume : produce, (void *)i) != 0)
            abort();
    for (long i = 0; i < 2 * pairs; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
