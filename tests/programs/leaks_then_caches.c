/* Loses 100 blocks of 10,000 bytes, then fills a cache until collections have reclaimed them. */
#include <stdlib.h>
#include <string.h>

void *volatile cache[400];

__attribute__((noinline)) static void lose_blocks(void)
{
    for (int index = 0; index < 100; index++)
        cache[0] = malloc(10000);
}

int main(void)
{
    lose_blocks();
    for (int index = 0; index < 400; index++)
        cache[index] = memset(malloc(100000), 1, 100000);
    return 0;
}
