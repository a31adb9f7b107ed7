/* Loses 20 blocks of 8 MiB while it holds 128 MiB of random bytes. */
#include <stdint.h>
#include <stdlib.h>

uint64_t *table;
void *volatile sink;

int main(void)
{
    uint64_t state = 88172645463325252U;
    table = malloc(128 << 20);
    for (size_t i = 0; i < (128 << 20) / sizeof state; i++)
        table[i] = (state ^= state << 13, state ^= state >> 7, state ^= state << 17);
    for (int i = 0; i < 20; i++)
        sink = malloc(8 << 20);
    sink = NULL;
}
