/* Allocates batches of equal blocks, as a parser or a request does, and frees each batch in the
 * same or the opposite order. Usage: batches */
#include "workload.h"

enum { BATCH_MOST = 3200, BLOCKS_EACH = 8000000 };

int main(void)
{
    static char *volatile blocks[BATCH_MOST];

    for (size_t size = 16; size <= 128; size += 24)
        for (int batch = 50; batch <= BATCH_MOST; batch *= 4)
            for (int round = 0; round < BLOCKS_EACH / batch; round++) {
                for (int i = 0; i < batch; i++)
                    *(blocks[i] = malloc(size)) = (char)i;
                for (int i = 0; i < batch; i++)
                    free(blocks[round % 2 ? i : batch - 1 - i]);
            }
}
