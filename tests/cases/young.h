/* For tests that need a certain sort of young collection. Follows case.h. */
#ifndef YOUNG_H
#define YOUNG_H

/* A small heap is simply scanned again each time. Untouched, this block costs nothing. */
HELPER void make_heap_worth_tracking(void)
{
    static void *volatile ballast;

    ballast = must_alloc(32 * MB);
    (void)ballast;
}

/* Does nothing on an allocator other than Besom. */
HELPER void ask_for_young_collection(void)
{
    int (*collect)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "besom_collect_young");

    scrub();
    CHECK(!collect || collect() == 0);
}

#endif
