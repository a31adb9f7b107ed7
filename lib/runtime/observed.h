/* Allocation under Valgrind, under an audit or for leak reports. Each block has a label, and
 * padding so that a pointer past its end never points to the next. */
#ifndef BESOM_RUNTIME_OBSERVED_H
#define BESOM_RUNTIME_OBSERVED_H

#include "base/snapshot_format.h"
#include "heap/block.h"

size_t observed_padding(void);

/* The site of the allocation whose call_with_spill left that spill, or 0 if none is recorded. */
uint32_t observed_site(enum snapshot_allocator allocator, size_t size, uintptr_t spill);

/* For Valgrind or an audit: a zeroed block, taken alone. The size includes the padding. */
void *observed_allocate(size_t size, enum besom_kind kind, size_t alignment);

/* The slow path for an observed block, in allocate.c. It is always zero; `zeroed` says whether the
 * program may rely on that. `spill` is for entry_spill. */
void *allocate_labelled(size_t size, enum besom_kind kind, size_t alignment, bool zeroed,
                        uint32_t site, uintptr_t spill);

/* The last step of an allocation. False if there is no memory. */
bool observed_label(void *block, size_t size, uint32_t site, bool zeroed);

/* realloc, of a block that is not NULL to a size that is not 0. */
void *observed_reallocate(void *block, size_t size, enum snapshot_allocator allocator);

/* The same once its site is known. */
void *observed_resize(void *block, size_t size, uint32_t site);

/* Just before the block is freed. */
void observed_free(const struct block *block);

size_t observed_usable_size(const struct block *block);

#endif
