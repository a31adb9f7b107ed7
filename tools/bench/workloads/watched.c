/* watched links|finalizers: half a million objects stay, each with a disappearing link or a
 * finalizer, while five million more come and go. */
#ifndef BOEHM
#define BOEHM /* it has no other build */
#endif
#include "workload.h"

#include <stdbool.h>

enum { KEPT = 500000, TABLES = 5000, SLOTS = 1000 };

static void **volatile kept, **volatile weak_table;
static long finalized;

static void finalize(void *object, void *data)
{
    (void)object, (void)data;
    finalized++;
}

static void *watched_object(bool by_link, void **link)
{
    void *object = GC_MALLOC(24);
    if (by_link)
        GC_general_register_disappearing_link(link, *link = object);
    else
        GC_register_finalizer(object, finalize, NULL, NULL, NULL);
    return object;
}

int main(int argc, char **argv)
{
    bool by_link = argc > 1 && strcmp(argv[1], "links") == 0;
    HEAP_START();
    kept = GC_MALLOC(KEPT * sizeof *kept);
    weak_table = GC_MALLOC_ATOMIC(KEPT * sizeof *weak_table);
    for (size_t i = 0; i < KEPT; i++)
        kept[i] = watched_object(by_link, &weak_table[i]);
    struct stopwatch watch = stopwatch_start();
    for (size_t round = 0; round < TABLES; round++) {
        void **table = GC_MALLOC_ATOMIC(SLOTS * sizeof *table);
        for (size_t i = 0; i < SLOTS; i++)
            watched_object(by_link, &table[i]);
        stopwatch_lap(&watch);
    }
    stopwatch_print(&watch);
    return by_link ? weak_table[0] != kept[0] : finalized < TABLES * SLOTS / 2;
}
