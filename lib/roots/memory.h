/* The roots in memory: every page that the process may have written, outside Besom's own regions.
 * Stacks, globals, TLS and the program's own arenas are all just mappings here. */
#ifndef BESOM_ROOTS_MEMORY_H
#define BESOM_ROOTS_MEMORY_H

#include "arch/frame.h"
#include "os/mappings.h"

enum root_access {
    ROOT_DIRECT, /* readable, until the visitor returns */
    ROOT_COPY,   /* to be read with root_copy, before the visitor returns */
    ROOT_LATER,  /* with memory_copy at any time, since page tracking will report changes to it */
};

enum root_extent {
    ROOTS_ALL,
    ROOTS_BUT_LARGE,     /* but for the mappings of which root_memory_is_large says so */
    ROOTS_ALL_AND_WATCH, /* and start noting writes to large mappings */
    ROOTS_CHANGED,       /* of large mappings, only what was written since it was last visited */
};

typedef void root_visitor(struct range range, enum root_access access, void *context);

/* In a pause: lists the mappings, and makes the heap's guard pages readable until
 * root_memory_close. Returns NULL, or why the memory cannot be read. */
const char *root_memory_open(void);
void root_memory_close(void);
bool root_memory_is_open(void);

/* Between the two: whether the mappings had to be found without /proc. */
bool root_memory_is_probed(void);

/* The program has an io_uring, or is setting one up. Any thread may call this. */
void root_memory_note_ring(void);

/* Between the two. */
const mapping_list *root_memory_mappings(void);

/* For the length of a pause. False if pages that the program could open stay closed. */
bool root_memory_protect(struct range range, int protection);

/* Between the two: a part of a stack that holds nothing live, or as much as is known to. */
void root_memory_leave_out(struct range dead);
void root_memory_leave_out_dead_stack(struct frame frame);

/* Between the two: whether it is private, anonymous, readable and large; and the size of all
 * such. */
bool root_memory_is_large(const struct mapping *mapping);
size_t root_memory_large_bytes(void);

/* About how much the last visit found outside them. */
size_t root_memory_small_bytes(void);

/* Between the two: the other mappings now count as MAPPING_SPECIAL, and so are not visited. */
void root_memory_keep_only(bool (*is_kept)(const struct mapping *mapping));

/* Between the two. False if some could not be read. */
bool root_memory_visit(enum root_extent extent, root_visitor *visit, void *context);

/* Between the two: visits what has been left out. */
void root_memory_visit_dead(root_visitor *visit, void *context);

/* While the program runs: visits, as ROOT_LATER, what it has written to the large mappings that the
 * last pause found. False if writes may have been missed. */
bool root_memory_harvest(root_visitor *visit, void *context);

#endif
