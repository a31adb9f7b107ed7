/* Prints whether the malloc that it calls is Besom's, which alone knows a block's start. */
#include <stdio.h>
#include <stdlib.h>

void *besom_base(const void *address) __attribute__((weak));

#ifdef OWN_MALLOC
void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
    return __libc_malloc(size);
}
#endif

#ifdef JEMALLOC
void *mallocx(size_t size, int flags);
#endif

int main(void)
{
#ifdef JEMALLOC
    if (!mallocx(100, 0))
        return 1;
#endif
    char *block = malloc(100);
    puts(besom_base && besom_base(block + 1) == block ? "besom" : "other");
    return 0;
}
