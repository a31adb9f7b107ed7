/* Objects whose memory any of the four strategies can manage, so that a workload is written once.
 *
 * A workload follows the rules of reference counting: whoever gets a reference from object_new or
 * retain must release it, or hand it on with SET. Under tracing, retain and release do nothing. */
#ifndef DEMO_OBJECT_H
#define DEMO_OBJECT_H

#include <besom.h>

enum strategy { REFCOUNT, REFCOUNT_CYCLES, TRACING, GENERATIONAL, STRATEGY_COUNT };

/* Chosen before the first object is made. */
extern enum strategy strategy;

/* Every object starts with this. Its pointers to other objects come next, and then its data. */
struct object {
    uint32_t count; /* of the references to it, under the counting strategies */
    uint16_t pointer_count;
    uint16_t type; /* for the workload's own use */
};

/* All but the header is zeroed. The caller owns the one reference. */
__attribute__((returns_nonnull)) void *object_new(size_t size, uint16_t pointer_count);

/* Frees an object whose count has reached zero, and every other whose count does so in turn. */
void object_destroy(struct object *object);

static inline bool strategy_counts(void)
{
    return strategy == REFCOUNT || strategy == REFCOUNT_CYCLES;
}

static inline void **pointers_of(struct object *object)
{
    return (void **)(object + 1);
}

static inline void *retain(void *reference)
{
    struct object *object = reference;
    if (strategy_counts() && object)
        object->count++;
    return object;
}

static inline void release(void *reference)
{
    struct object *object = reference;
    if (strategy_counts() && object && --object->count == 0)
        object_destroy(object);
}

/* place = reference. The place takes the reference over, and releases the one that it held. */
#define SET(place, reference)                 \
    do {                                      \
        typeof(place) incoming = (reference); \
        typeof(place) outgoing = (place);     \
        if (strategy == GENERATIONAL)         \
            BESOM_WRITE(place, incoming);     \
        else                                  \
            (place) = incoming;               \
        release(outgoing);                    \
    } while (0)

#endif
