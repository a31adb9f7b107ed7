/* What the observers share: each block has a label, with its size and site. `padding` keeps a
 * pointer past the end of a block from pointing to the next. */
#ifndef BESOM_LEAKS_LABELLED_H
#define BESOM_LEAKS_LABELLED_H

#include "alloc/allocate.h"

/* The site of the allocation whose call_with_spill left that spill, or 0 if it is not sampled. */
uint32_t labelled_site(enum snapshot_allocator allocator, size_t size, uintptr_t spill);

/* The block is always zero. The request says whether the program may rely on that. */
void *labelled_allocate(const struct request *request, size_t padding, block_source *take);

/* A block by itself, through no run or cache. A small one's slot comes from `take_slot`. */
void *labelled_take_alone(const struct request *request, void *(*take_slot)(unsigned size_class));

/* In place, if the block has the room. */
bool labelled_resize(struct block *block, const struct request *request, size_t padding,
                     size_t old_size);

/* Zeroes those bytes, without touching the pages of a long stretch. */
void labelled_erase(uintptr_t start, size_t size);

void labelled_release(const struct block *block);

/* A block from before the options could be read has no label. */
size_t labelled_usable_size(const struct block *block);

#endif
