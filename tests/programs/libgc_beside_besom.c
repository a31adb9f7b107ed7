/* Uses besom.h and libgc at once: one heap, but each with its own finalizers. */
#include "libgc_client.h"

#include <besom.h>

static unsigned native_runs, libgc_runs;

static void count(void *object, void *counter)
{
    ++*(unsigned *)counter;
}

NOINLINE static void drop_both(void)
{
    EACH(i)
    {
        void *object = GC_MALLOC(40);
        CHECK(besom_base(object) == object);
        GC_register_finalizer(object, count, &libgc_runs, NULL, NULL);
        CHECK(besom_set_finalizer(besom_alloc(40), count, &native_runs) == 0);
    }
}

int main(void)
{
    GC_INIT();
    drop_both();
    collect();
    CHECK(libgc_runs >= MOST && native_runs == 0);
    drop_both();
    scrub();
    CHECK(besom_collect() == 0);
    CHECK(besom_run_finalizers() >= 2 * MOST && libgc_runs <= MANY);
    return pass();
}
