/* A huge block that was never touched survives a collection and is freed. Then the program leaks.
 * Prints its peak memory in MiB. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void leak(long mebibytes)
{
    for (long i = 0; i < mebibytes * 1024; i++)
        memset(malloc(1000), 1, 1000);
}

int main(void)
{
    void *volatile sparse = malloc(1L << 30);
    leak(20);
    free(sparse);
    leak(600);
    printf("%zu\n", process_status("VmHWM") / 1024);
    return 0;
}
