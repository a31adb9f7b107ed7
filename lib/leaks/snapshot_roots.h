/* The part of a snapshot that says what keeps blocks alive from outside the heap. */
#ifndef BESOM_LEAKS_SNAPSHOT_ROOTS_H
#define BESOM_LEAKS_SNAPSHOT_ROOTS_H

#include "leaks/places.h"
#include "leaks/snapshot_stream.h"
#include "os/mappings.h"

/* Once the census is taken. The mappings are those that the snapshot lists. Returns NULL, or why
 * some roots are missing. */
const char *snapshot_write_roots(struct snapshot_stream *stream, const struct places *places,
                                 const mapping_list *mappings, uint64_t *count);

#endif
