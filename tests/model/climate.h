/* The collector follows stores in a different way for each of these heaps. */
#ifndef MODEL_CLIMATE_H
#define MODEL_CLIMATE_H

enum climate {
    LITTLE_PLAIN, /* under 4 MiB of plain blocks, which are all scanned again */
    FEW_LARGE,    /* more, in up to 64 large blocks, whose pages are harvested block by block */
    MANY_LARGE,   /* more large blocks than that, whose whole area is harvested */
    CLIMATE_COUNT,
};

/* CLIMATE_COUNT if there is none of that name. */
enum climate climate_named(const char *name);

/* Adds and drops blocks until the heap is of that sort again, and of a steady size. */
void climate_restore(enum climate climate);

#endif
