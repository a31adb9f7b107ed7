/* hides_many_sizes COUNT
 * Hides that many blocks, each of another size, over one check; and three of 64 bytes. */
#include <besom.h>
#include <stdint.h>
#include <stdlib.h>

#pragma weak besom_collect

static uintptr_t hidden[20003];

int main(int argc, char **argv)
{
    size_t count = strtoul(argv[1], NULL, 10) + 3;
    for (size_t index = 0; index < count; index++)
        hidden[index] = ~(uintptr_t)malloc(index < 3 ? 64 : 100 + index);
    besom_collect();
    for (size_t index = 0; index < count; index++)
        free((void *)~hidden[index]);
    return 0;
}
