/* Helpers for programs that are linked with the system's libgc. Their scenarios pass on it as on
 * Besom's, unless a comment says otherwise. Include this first. */
#ifndef TESTS_LIBGC_CLIENT_H
#define TESTS_LIBGC_CLIENT_H

#undef _GNU_SOURCE /* case.h defines it */
#include "cases/case.h"

#define GC_THREADS
#include <gc.h>
#include <stdbool.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* A stale word may keep any one object, so a scenario uses MANY and expects MOST to die. */
enum { MANY = 200, MOST = 180 };

#define EACH(i) for (unsigned i = 0; i < MANY; i++)

static inline void collect(void)
{
    scrub();
    GC_gcollect();
}

/* Overwrites whatever has been reclaimed. */
HELPER void drop_objects(size_t total)
{
    for (size_t step = 0, done = 0; done < total; step++) {
        size_t size = step % 2 ? BLOCK_SIZE : 1 + step / 2 % 300;
        memset(step % 3 ? GC_MALLOC(size) : GC_MALLOC_ATOMIC(size), 0x5d, size);
        done += size;
    }
}

HELPER void collect_and_reuse(void)
{
    collect();
    drop_objects(2 * MB);
}

HELPER void *patterned(size_t size, unsigned id)
{
    void *object = GC_MALLOC(size);
    fill(object, size, id);
    return object;
}

HELPER bool is_zero(const void *memory, size_t size)
{
    const char *bytes = memory;
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(function) ((struct scenario){ #function, function })

HELPER int run_scenario(const char *name, const struct scenario *scenarios, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (name && strcmp(name, scenarios[i].name) == 0) {
            GC_INIT();
            scenarios[i].run();
            return pass();
        }
    }
    fail("no such scenario");
}

#endif
