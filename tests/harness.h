/* Helpers for the tests that link with Besom, on top of those of the cases. Include this first.
 *
 * Besom scans the whole of each stack, so a test that is to decide what keeps a block alive refers
 * to it by a `hidden` handle, and has the real pointer only in calls that return before it
 * collects. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#undef _GNU_SOURCE /* case.h defines it */
#include "cases/case.h"

#include <besom.h>

typedef uintptr_t hidden;

HELPER hidden hide(const void *pointer)
{
    return ~(uintptr_t)pointer;
}

HELPER void *reveal(hidden handle)
{
    /* Keeps the compiler from saving one call's result for the next. */
    __asm__ volatile("" : "+r"(handle));
    return (void *)~handle;
}

HELPER void *allocate(enum besom_kind kind, size_t size)
{
    void *block = kind == BESOM_PLAIN     ? besom_alloc(size)
                  : kind == BESOM_TRACKED ? besom_alloc_tracked(size)
                                          : besom_alloc_data(size);
    CHECK(block != NULL);
    return block;
}

HELPER hidden hidden_new(enum besom_kind kind, size_t size)
{
    return hide(allocate(kind, size));
}

/* Meaningful only until the next allocation, which may reuse the address. */
HELPER bool is_allocated(hidden block)
{
    return besom_base(reveal(block)) == reveal(block);
}

/* Points a root into the block. A pointer to its start would also keep the block before it. */
HELPER void hold(void *volatile *root, hidden block)
{
    *root = (char *)reveal(block) + 1;
}

HELPER void link_to(hidden from, size_t word, hidden to)
{
    BESOM_WRITE(((void **)reveal(from))[word], reveal(to));
}

HELPER struct besom_stats statistics(void)
{
    struct besom_stats now;
    CHECK(besom_get_stats(&now, sizeof now) == sizeof now);
    return now;
}

/* These have next to no frame, since scrub cannot reach its caller's. */
static inline void collect_full(void)
{
    scrub();
    CHECK(besom_collect() == 0);
}

/* Fails if a full collection took the young one's place. */
HELPER void insist_on_young(void)
{
    uint64_t before = statistics().collections_young;
    CHECK(besom_collect_young() == 0);
    CHECK(statistics().collections_young == before + 1);
}

static inline void collect_young(void)
{
    scrub();
    insist_on_young();
}

/* A number from /proc/self/status, such as "Threads" or, in KiB, "VmRSS". */
HELPER size_t process_status(const char *name)
{
    char line[256];
    size_t length = strlen(name);
    FILE *file = fopen("/proc/self/status", "r");
    CHECK(file != NULL);
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, name, length) == 0 && line[length] == ':') {
            fclose(file);
            return strtoul(line + length + 1, NULL, 10);
        }
    }
    fail("no %s in /proc/self/status", name);
}

/* Ends a scenario that this machine does not permit. */
HELPER __attribute__((noreturn)) void unavailable(const char *what)
{
    dprintf(STDERR_FILENO, "%s: %s\n", what, strerror(errno));
    _exit(77);
}

typedef void action(void);

/* A program with several scenarios runs the one that its first argument names. */
struct scenario {
    const char *name;
    action *run;
};

#define SCENARIO(function) ((struct scenario){ #function, function })

HELPER action *find_scenario(const char *name, const struct scenario *scenarios, size_t count)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(name, scenarios[i].name) == 0)
            return scenarios[i].run;
    fail("no such scenario");
}

HELPER int run_scenario(const char *name, const struct scenario *scenarios, size_t count)
{
    find_scenario(name, scenarios, count)();
    fflush(stdout);
    return pass();
}

#endif
