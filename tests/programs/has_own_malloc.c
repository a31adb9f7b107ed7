/* Allocates from an arena of its own, and never from the library. */
#include <stddef.h>
#include <stdlib.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void *malloc(size_t size)
{
    size = (size + 15) / 16 * 16;
    return size <= sizeof arena - used ? arena + (used += size) - size : NULL;
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    return !malloc(100);
}
