/* Large blocks, from 32 KiB to 16 MiB, replaced at random as images or I/O buffers are. Three in
 * four are written whole; the fourth comes from calloc, and only its first eighth is used.
 * Usage: large [BLOCKS]. */
#include "workload.h"

enum { SLOTS = 64, SMALLEST = 32 << 10, DOUBLINGS = 9 };

static struct buffer slots[SLOTS];

static struct buffer sparse_buffer_new(size_t size)
{
    struct buffer buffer = { calloc(1, size), size / 8, 's' };
    if (!buffer.bytes)
        abort();
    check_block(buffer.bytes, buffer.size, 0);
    memset(buffer.bytes, buffer.mark, buffer.size);
    return buffer;
}

int main(int argc, char **argv)
{
    uint64_t seed = FIRST_SEED;
    struct stopwatch watch = stopwatch_start();
    for (long left = argument(argc, argv, 1, 3000); left > 0; left--) {
        uint64_t bits = next_random(&seed);
        struct buffer *slot = &slots[(bits >> 32) % SLOTS];
        size_t size = spread_size(bits, SMALLEST, DOUBLINGS);
        buffer_release(slot);
        *slot = left % 4 ? buffer_new(size, bits) : sparse_buffer_new(size);
        stopwatch_lap(&watch);
    }
    stopwatch_print(&watch);
    return 0;
}
