/* With -DGC_DEBUG: leaks objects of 77 bytes, frees those of 55, and overruns one of 40. */
#include "libgc_client.h"

static char *volatile kept;

int main(void)
{
    GC_INIT();
    kept = GC_MALLOC(40);
    kept[40] = 1;
    for (int i = 0; i < 10; i++) {
        CHECK(GC_MALLOC(77));
        GC_FREE(GC_MALLOC(55));
    }
    collect();
    return 0;
}
