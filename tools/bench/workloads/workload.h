/* What the workloads share: arguments, timing their own steps, and blocks that check themselves. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include "heap.h"

#include <string.h>

#define FIRST_SEED 88172645463325252U

static inline long argument(int argc, char **argv, int position, long usual)
{
    return argc > position ? strtol(argv[position], NULL, 10) : usual;
}

struct stopwatch {
    uint64_t start_ns, lap_ns, longest_lap_ns;
};

static inline struct stopwatch stopwatch_start(void)
{
    uint64_t now = now_ns();
    return (struct stopwatch){ .start_ns = now, .lap_ns = now };
}

static inline void stopwatch_lap(struct stopwatch *watch)
{
    uint64_t now = now_ns();
    if (now - watch->lap_ns > watch->longest_lap_ns)
        watch->longest_lap_ns = now - watch->lap_ns;
    watch->lap_ns = now;
}

static inline void stopwatch_print(const struct stopwatch *watch)
{
    printf("{\"seconds\": %.6f, \"longest_ms\": %.3f}\n",
           (double)(watch->lap_ns - watch->start_ns) / 1e9, (double)watch->longest_lap_ns / 1e6);
}

/* Writes the whole block, as a program that wanted it would. */
static inline unsigned char *filled_block(size_t size, unsigned char mark)
{
    unsigned char *block = malloc(size);
    if (!block)
        abort();
    return memset(block, mark, size);
}

/* Reads one byte of each cache line, and the last. */
static inline void check_block(const unsigned char *block, size_t size, unsigned char mark)
{
    unsigned difference = block[size - 1] ^ mark;
    for (size_t offset = 0; offset < size; offset += 64)
        difference |= block[offset] ^ mark;
    if (difference) {
        fprintf(stderr, "the block at %p is corrupt\n", (const void *)block);
        exit(1);
    }
}

/* A block that remembers how it was filled. Empty when size is 0. */
struct buffer {
    unsigned char *bytes;
    size_t size;
    unsigned char mark;
};

static inline struct buffer buffer_new(size_t size, uint64_t bits)
{
    unsigned char mark = (unsigned char)(bits >> 56);
    return (struct buffer){ filled_block(size, mark), size, mark };
}

static inline void buffer_release(struct buffer *buffer)
{
    if (buffer->size)
        check_block(buffer->bytes, buffer->size, buffer->mark);
    free(buffer->bytes);
    *buffer = (struct buffer){ 0 };
}

/* From smallest up to smallest << doublings, with each doubling as likely as the next. */
static inline size_t spread_size(uint64_t bits, size_t smallest, unsigned doublings)
{
    size_t floor = smallest << (bits & 0xffff) % doublings;
    return floor + (((bits >> 16 & 0xffff) * floor) >> 16);
}

#endif
