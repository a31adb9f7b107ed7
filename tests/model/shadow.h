/* The shadow model: what the program has stored where, and so which blocks it can reach. It lives
 * in a data block, where the collector does not look. */
#ifndef MODEL_SHADOW_H
#define MODEL_SHADOW_H

#include "random.h"

#include <besom.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)

#define PAGE ((size_t)getpagesize())

enum { WORD = sizeof(uintptr_t), CELLS = 6, PLACES = 1024 };

/* Bytes of a place, from `start` up to `end`. */
struct part {
    size_t start, end;
};

/* A word that the program has stored. */
struct cell {
    bool used;
    size_t offset;
    uintptr_t word;
    struct place *target; /* NULL if the word is not, or is no longer, a pointer */
    size_t displacement;  /* into the target */
    uintptr_t tag;
};

enum place_type { SPARE, GLOBAL, MAPPING, BLOCK };

/* Memory that can hold pointers. Outside its cells, each of its first `tinted` bytes is `tint`. */
struct place {
    enum place_type type;
    char *start;
    size_t size, tinted;
    unsigned char tint;
    struct cell cells[CELLS];
    struct part guarded; /* by mprotect */
    int protection;      /* of that part */
    bool reachable;      /* as of the last trace */

    bool pieced; /* a mapping that the kernel may hold as several, which mremap refuses */

    enum besom_kind kind;
    bool from_malloc, pinned;
    bool being_written; /* between besom_write_begin and besom_write_end */
};

extern struct shadow {
    struct generator random;
    size_t count; /* all places from here up are spare */
    struct place places[PLACES];
} * shadow;

#define FOR_EACH_PLACE(name)                                                                 \
    for (struct place *name = shadow->places; name < shadow->places + shadow->count; name++) \
        if (name->type != SPARE)
#define FOR_EACH_CELL(name, place)                                                  \
    for (struct cell *name = (place)->cells; name < (place)->cells + CELLS; name++) \
        if (name->used)

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

#define CHECK(condition) \
    ((condition) ? (void)0 : fail("%s:%d: expected %s", __FILE__, __LINE__, #condition))

/* Zeroed memory that the collector does not scan. */
void *unseen_memory(size_t size);

void shadow_create(void);

/* Forgets the blocks that can no longer be reached, after showing each to `bury`. */
void shadow_trace(void (*bury)(struct place *block));

struct place *place_add(enum place_type type, void *start, size_t size);

/* Tints the place from its `tinted` bytes up to `end`. */
void place_tint(struct place *place, size_t end);

/* One at random of those that `suits` accepts, or NULL. */
typedef bool place_test(const struct place *place, int argument);
struct place *place_pick(place_test *suits, int argument);
size_t place_count(place_test *suits, int argument);

static inline size_t below(size_t bound)
{
    return random_below(&shadow->random, bound);
}

static inline size_t between(size_t least, size_t most)
{
    return least + below(most - least + 1);
}

static inline bool one_in(size_t count)
{
    return below(count) == 0;
}

static inline size_t least_of(size_t first, size_t second)
{
    return first < second ? first : second;
}

static inline struct part whole(const struct place *place)
{
    return (struct part){ 0, place->size };
}

static inline bool touches(struct part part, size_t offset, size_t size)
{
    return offset < part.end && offset + size > part.start;
}

#endif
