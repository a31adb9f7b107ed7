/* All that lib/libgc needs beyond besom.h, behind one symbol. It is no part of the API. The two
 * libraries are installed together; a change of layout needs a new number in the name. */
#ifndef BESOM_API_LIBGC_BRIDGE_H
#define BESOM_API_LIBGC_BRIDGE_H

#include "weak/annotations.h"
#include "weak/disappearing_links.h"

#include <besom.h>

struct block_facts {
    size_t size; /* usable bytes; 0 if the address is not in a block */
    enum besom_kind kind;
    bool pinned;
};

/* In bytes. */
struct heap_usage {
    size_t held;     /* from the OS now, used or not */
    size_t returned; /* to the OS, and not taken again */
    size_t in_use;   /* garbage included, until it is swept */
    size_t reclaimed;
};

EXPORT extern const struct libgc_bridge {
    /* No collection starts or ends on a thread where `objects` returns true. */
    void (*attach)(bool (*objects)(void));

    /* Makes up for a setrlimit that Besom, loaded after libc, has not seen. */
    void (*check_limits)(void);

    /* A quicker besom_base, for an address that is either in a live block or outside the heap. */
    uintptr_t (*start_of)(const void *address);
    bool (*pin)(uintptr_t block);

    /* Besom's own, whichever library serves malloc. `free` describes what it has freed. */
    struct block_facts (*describe)(const void *block);
    struct block_facts (*free)(void *block);
    void *(*reallocate)(void *block, size_t size);

    /* Does a little of what is due. True if more is to come without further allocation. */
    bool (*advance)(void);
    void (*release_idle)(void);
    uint64_t (*count_collections)(void);
    struct heap_usage (*measure)(void);
    unsigned (*count_markers)(void);

    bool (*add_roots)(struct range range);
    void (*remove_roots)(struct range range);

    struct annotation_signals *signals;
    bool (*exchange_finalizer)(uintptr_t block, struct finalizer *finalizer);
    void *(*take_due)(bool of_libgc, struct finalizer *finalizer);
    int (*add_link)(struct link_place place, uintptr_t target, bool is_long);
    int (*move_link)(void **word, struct link_place place, bool is_long);
    int (*remove_link)(void **word, bool is_long);
} besom_private_libgc_v1;

#endif
