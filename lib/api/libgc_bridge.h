/* All that lib/libgc needs beyond besom.h, behind one symbol. It is no part of the API. The two
 * libraries are installed together; a change of layout needs a new number in the name. That goes
 * for struct thread_heap too, from whose runs the layer allocates in line. */
#ifndef BESOM_API_LIBGC_BRIDGE_H
#define BESOM_API_LIBGC_BRIDGE_H

#include "collect/client.h"
#include "collect/pacer.h"
#include "weak/disappearing_links.h"
#include "weak/guest_finalizers.h"
#include "world/parking.h"

#include <besom.h>

struct block_facts {
    uintptr_t start;
    size_t size;               /* usable bytes; 0 if the address is not in a block */
    const struct shape *shape; /* or NULL */
    bool is_large, is_marked;
    bool shows_word; /* a pointer at that address would be followed */
};

/* In bytes. */
struct heap_usage {
    size_t held;     /* from the OS now, used or not */
    size_t returned; /* to the OS, and not taken again */
    size_t in_use;   /* garbage included, until it is swept */
    size_t reclaimed;
};

typedef void guest_visitor(const struct block_facts *guest, void *context);

EXPORT extern const struct libgc_bridge {
    /* No collection starts or ends on a thread where `objects` returns true. */
    void (*attach)(bool (*objects)(void), client_listener *listener);

    /* Starts Besom, and returns the addresses that its heap can ever have. */
    struct range (*start)(unsigned markers_wanted);

    /* Makes up for a setrlimit that Besom, loaded after libc, has not seen. */
    void (*check_limits)(void);

    const struct shape *(*create_shape)(const struct shape *model);
    size_t (*slot_size)(size_t small_request);

    /* The first gives only what the thread has claimed, and so never collects. */
    void *(*take)(const struct shape *shape, size_t size);
    void *(*allocate)(const struct shape *shape, size_t alignment, size_t size);
    bool (*pin)(uintptr_t block);

    /* These two take no lock, and are for an address that is in a live block or outside the heap.
     */
    uintptr_t (*start_of)(const void *address);
    struct block_facts (*describe)(const void *address);

    /* Besom's own, whichever library serves malloc. `free` describes what it has freed. */
    struct block_facts (*free)(void *block);
    void *(*reallocate)(void *block, size_t size);

    /* Does a little of what is due. True if more is to come without further allocation. */
    bool (*advance)(void);
    void (*start_concurrent)(void);
    void (*set_pace)(struct pace pace);
    void (*release_idle)(void);
    void (*add_pressure)(size_t bytes);
    uint64_t (*count_collections)(void);
    size_t (*bound_use)(void); /* quick, and never less than `measure` gives */
    struct heap_usage (*measure)(void);
    unsigned (*count_markers)(void);

    bool (*add_roots)(struct range range);
    void (*remove_roots)(struct range range);
    bool (*exclude)(struct range range);
    void (*clear_exclusions)(void);

    /* In a pause. They do nothing unless the client may mark. */
    void (*mark)(uintptr_t word);
    void (*push)(struct range range);

    /* The first is for a pause, and the second for any other time. */
    void (*visit_guests_in_pause)(bool are_marked, guest_visitor *visit, void *context);
    void (*visit_marked_guests)(guest_visitor *visit, void *context);

    struct annotation_signals *signals;
    bool (*exchange_finalizer)(enum finalizer_series series, uintptr_t block,
                               struct guest_finalizer *finalizer);
    void *(*take_due)(enum finalizer_series series, struct guest_finalizer *finalizer);
    bool (*make_all_due)(void);
    bool (*disclaimer_is_due)(uintptr_t block, bool revives);
    int (*add_link)(void **word, uintptr_t target, bool is_long);
    int (*move_link)(void **word, void **destination, bool is_long);
    int (*remove_link)(void **word, bool is_long);
    void (*visit_registered)(registration_visitor *visit);

    /* The first returns NULL, or why it could not. Until the second nothing is collected. */
    const char *(*stop_world)(void);
    void (*resume_world)(void);
    bool (*park)(pid_t thread, struct parking *parking);
    void (*unpark)(struct parking *parking);
} besom_private_libgc_v3;

#endif
