/* Growing with realloc, in the three ways that programs do it: strings that ask for exactly each
 * append, vectors that grow by half, and a whole file that is read in fixed steps.
 * Usage: grow [ROUNDS]. */
#include "workload.h"

enum { STRINGS = 2048, STRING_APPENDS = 600000, VECTORS = 64, VECTOR_APPENDS = 40000 };
enum { RECORD_BYTES = 2048, READ_BYTES = 64 << 10, FILE_BYTES = 48 << 20, STEPS_IN_LAP = 256 };

struct growing {
    struct buffer used;
    size_t capacity, final_size;
};

static struct growing strings[STRINGS], vectors[VECTORS];
static uint64_t seed = FIRST_SEED;
static struct stopwatch watch;

static void append(struct growing *target, size_t size, size_t spare)
{
    struct buffer *used = &target->used;
    if (!used->bytes || used->size + size > target->capacity) {
        target->capacity = used->size + size + spare;
        used->bytes = realloc(used->bytes, target->capacity);
        if (!used->bytes)
            abort();
    }
    memset(used->bytes + used->size, used->mark, size);
    used->size += size;
}

static void restart(struct growing *target, size_t final_size)
{
    buffer_release(&target->used);
    *target = (struct growing){ .used.mark = (unsigned char)final_size, .final_size = final_size };
}

static void grow_strings(void)
{
    for (long i = 0; i < STRING_APPENDS; i++) {
        uint64_t bits = next_random(&seed);
        struct growing *string = &strings[(bits >> 32) % STRINGS];
        if (string->used.size >= string->final_size)
            restart(string, spread_size(bits, 64, 8));
        append(string, 1 + (bits >> 58), 0);
        if (i % STEPS_IN_LAP == 0)
            stopwatch_lap(&watch);
    }
}

static void grow_vectors(void)
{
    for (long i = 0; i < VECTOR_APPENDS; i++) {
        uint64_t bits = next_random(&seed);
        struct growing *vector = &vectors[(bits >> 32) % VECTORS];
        if (vector->used.size >= vector->final_size)
            restart(vector, spread_size(bits, 4096, 9));
        append(vector, RECORD_BYTES, vector->used.size / 2);
        stopwatch_lap(&watch);
    }
}

static void read_file(void)
{
    struct growing file = { .used.mark = 'f' };
    while (file.used.size < FILE_BYTES) {
        append(&file, READ_BYTES, 0);
        stopwatch_lap(&watch);
    }
    buffer_release(&file.used);
}

int main(int argc, char **argv)
{
    watch = stopwatch_start();
    for (long rounds = argument(argc, argv, 1, 8); rounds > 0; rounds--) {
        grow_strings();
        grow_vectors();
        read_file();
    }
    stopwatch_print(&watch);
    return 0;
}
