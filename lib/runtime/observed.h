/* Allocation under Valgrind or an audit. Blocks are taken one at a time, with padding after
 * each. */
#ifndef BESOM_RUNTIME_OBSERVED_H
#define BESOM_RUNTIME_OBSERVED_H

#include "base/snapshot_format.h"
#include "heap/block.h"

void *observed_allocate(size_t size, enum besom_kind kind, size_t alignment, bool zeroed);

/* realloc, of a block that is not NULL to a size that is not 0. */
void *observed_reallocate(void *block, size_t size, enum snapshot_allocator allocator);

/* Just before the block is freed. */
void observed_free(const struct block *block);

size_t observed_usable_size(const struct block *block);

#endif
