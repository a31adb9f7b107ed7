/* Fills a block of 1 MiB, and aborts. */
#include <stdlib.h>
#include <string.h>

void *kept;

int main(void)
{
    kept = memset(malloc(1 << 20), 0x5d, 1 << 20);
    abort();
}
