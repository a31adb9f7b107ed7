/* Allocation under Valgrind or an audit. Blocks are taken one at a time, with padding after
 * each. */
#ifndef BESOM_RUNTIME_OBSERVED_H
#define BESOM_RUNTIME_OBSERVED_H

#include "heap/block.h"

void *observed_allocate(size_t size, enum besom_kind kind, size_t alignment, bool zeroed);

/* Just before the block is freed. */
void observed_free(const struct block *block);

size_t observed_usable_size(const struct block *block);

#endif
