/* Memory for Besom's own structures. It is never scanned for pointers. */
#ifndef BESOM_OS_METADATA_H
#define BESOM_OS_METADATA_H

#include "base/compiler.h"
#include "os/lock.h"

/* If not 0, the signals to block while LOCK_METADATA is held, because their handlers may need it.
 * Set once, at start-up. */
extern uint64_t metadata_deferred_signals;

/* Zeroed and aligned to a cache line, or NULL. */
void *metadata_allocate(size_t size);
void metadata_free(void *memory, size_t size);

#endif
