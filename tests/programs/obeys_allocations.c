/* Makes the calls that standard input lists, as records of four 32-bit numbers, and no others.
 * It aborts if a block loses its contents. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MALLOC, CALLOC, REALLOC, POSIX_MEMALIGN, FREE };

struct step {
    uint32_t call, site, slot, size;
};

static struct {
    unsigned char *block;
    size_t size;
} slots[256];

static void require_filled(const unsigned char *block, size_t size, unsigned char byte)
{
    for (size_t index = 0; index < size; index++)
        if (block[index] != byte)
            abort();
}

static inline __attribute__((always_inline)) void obey(struct step step)
{
    void *block = slots[step.slot].block;
    size_t kept = slots[step.slot].size < step.size ? slots[step.slot].size : step.size;
    if (step.call == MALLOC)
        block = malloc(step.size);
    else if (step.call == CALLOC)
        require_filled(block = calloc(step.size, 1), step.size, 0);
    else if (step.call == REALLOC)
        require_filled(block = realloc(block, step.size), kept, (unsigned char)step.slot);
    else if (step.call == FREE)
        free(block), block = NULL;
    else if (posix_memalign(&block, 256, step.size) != 0)
        abort();
    slots[step.slot].block = block ? memset(block, (int)step.slot, step.size) : NULL;
    slots[step.slot].size = step.size;
}

#define SITE(number)                                                      \
    static __attribute__((noinline)) void site_##number(struct step step) \
    {                                                                     \
        obey(step);                                                       \
        __asm__ volatile("# " #number);                                   \
    }
SITE(0)
SITE(1)
SITE(2)

int main(void)
{
    static void (*const sites[])(struct step) = { site_0, site_1, site_2 };
    for (struct step step; read(STDIN_FILENO, &step, sizeof step) == sizeof step;)
        sites[step.site](step);
    return 0;
}
