/* Threads trade, resize and free blocks of many sizes, and check their contents. Now and then one
 * makes a heap error. It prints how many of each kind there were. The argument is a seed. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3, PLACES = 512, STEPS = 25000, STEPS_PER_ERROR = 500, HEADER_BYTES = 8 };

static unsigned char *_Atomic places[PLACES];
static _Atomic unsigned overflows, writes_after_free, double_frees;

/* No other thread's frees can then push a block out of the quarantine before it is misused. */
static pthread_rwlock_t misusing = PTHREAD_RWLOCK_INITIALIZER;

static size_t choose_size(unsigned *seed)
{
    static const unsigned limits[] = { 24, 24, 100, 100, 100, 2000, 2000, 16500, 16500, 40000 };
    return HEADER_BYTES + (unsigned)rand_r(seed) % limits[rand_r(seed) % 10];
}

static unsigned char *fill(unsigned char *block, uint64_t size)
{
    memset(block, (unsigned char)size, size);
    return memcpy(block, &size, sizeof size);
}

static size_t size_of(const unsigned char *block)
{
    uint64_t size;
    memcpy(&size, block, sizeof size);
    return size;
}

static void check(const unsigned char *block, size_t size)
{
    const unsigned char *rest = block + HEADER_BYTES;
    if (size > HEADER_BYTES && (*rest != (unsigned char)size_of(block) ||
                                memcmp(rest, rest + 1, size - HEADER_BYTES - 1) != 0))
        abort();
}

static unsigned char *resize(unsigned char *block, unsigned *seed)
{
    size_t old = size_of(block);
    size_t size = rand_r(seed) % 2 ? choose_size(seed) : old + (unsigned)rand_r(seed) % 20;
    block = realloc(block, size);
    check(block, size < old ? size : old);
    return fill(block, size);
}

static void misuse(unsigned *seed)
{
    size_t size = choose_size(seed);
    unsigned char *volatile block = fill(malloc(size), size);
    int kind = rand_r(seed) % 3;
    if (kind == 0) {
        block[size + (unsigned)rand_r(seed) % 16] = 0;
        overflows++;
    }
    free(block);
    if (kind == 1) {
        block[(unsigned)rand_r(seed) % size] = 0;
        writes_after_free++;
    } else if (kind == 2) {
        free(block);
        double_frees++;
    }
}

static void step(unsigned *seed)
{
    unsigned char *block = atomic_exchange(&places[rand_r(seed) % PLACES], NULL);
    size_t size = choose_size(seed);
    block =
        block ? resize(block, seed) : fill(rand_r(seed) % 2 ? malloc(size) : calloc(1, size), size);
    block = atomic_exchange(&places[rand_r(seed) % PLACES], block);
    if (block)
        check(block, size_of(block));
    free(block);
}

static void *work(void *first_seed)
{
    unsigned seed = (unsigned)(uintptr_t)first_seed;
    for (int count = 0; count < STEPS; count++) {
        int errs = rand_r(&seed) % STEPS_PER_ERROR == 0;
        (errs ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&misusing);
        (errs ? misuse : step)(&seed);
        pthread_rwlock_unlock(&misusing);
    }
    return NULL;
}

int main(int count, char **words)
{
    uintptr_t seed = strtoul(words[1], NULL, 10);
    pthread_t threads[THREADS];
    work((void *)seed);
    for (int index = 0; index < THREADS; index++)
        pthread_create(&threads[index], NULL, work, (void *)++seed);
    for (int index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);
    printf("%u %u %u\n", overflows, writes_after_free, double_frees);
}
