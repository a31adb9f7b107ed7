/* Allocation under Valgrind, under an audit or for leak reports. Each block has a label. An audit
 * keeps the classes of a plain run; the others add padding, so that a pointer past the end of a
 * block never points to the next. */
#ifndef BESOM_LEAKS_LABELLED_H
#define BESOM_LEAKS_LABELLED_H

#include "base/snapshot_format.h"
#include "heap/block.h"
#include "heap/size_class.h"

size_t observed_padding(void);
enum family observed_family(enum snapshot_allocator allocator, enum besom_kind kind);

/* The site of the allocation whose call_with_spill left that spill, or 0 if none is recorded. */
uint32_t observed_site(enum snapshot_allocator allocator, size_t size, uintptr_t spill);

/* For Valgrind or an audit: a zeroed block, taken alone. The size includes the padding. */
void *observed_allocate(size_t size, enum family family, size_t alignment);

/* The slow path for an observed block, in allocate.c. It is always zero; `zeroed` says whether the
 * program may rely on that. `spill` is for entry_spill. */
void *allocate_labelled(size_t size, enum family family, size_t alignment, bool zeroed,
                        uint32_t site, uintptr_t spill);

/* The last step of an allocation. False if there is no memory. */
bool observed_label(void *block, size_t size, uint32_t site, bool zeroed);

/* realloc, of a block that is not NULL to a size that is not 0. */
void *observed_reallocate(void *block, size_t size, enum snapshot_allocator allocator);

/* The same once its site is known. */
void *observed_resize(void *block, size_t size, enum snapshot_allocator allocator, uint32_t site);

/* Just before the block is freed. True if its slot must not be reused before the next sweep. */
bool observed_free(const struct block *block);

/* A call of free that frees nothing, with any address. */
void observed_ignore_free(uintptr_t address);

size_t observed_usable_size(const struct block *block);

#endif
