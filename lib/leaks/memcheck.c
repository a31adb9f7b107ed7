#include "leaks/memcheck.h"

#include "base/options.h"
#include "heap/central.h"
#include "leaks/labelled.h"

enum { PADDING_BYTES = 16 };

static void *take(const struct request *request)
{
    return labelled_take_alone(request, central_take_one);
}

static void *allocate(const struct request *request)
{
    return labelled_allocate(request, PADDING_BYTES, take);
}

static bool release(const struct block *block)
{
    if (!options.ignore_free)
        labelled_release(block);
    return true;
}

void memcheck_observe(void)
{
    static const struct observer memcheck = { .allocate = allocate,
                                              .release = release,
                                              .usable_size = labelled_usable_size };
    observer = &memcheck;
}
