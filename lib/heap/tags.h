/* Which tagged words count as pointers into large blocks.
 *
 * Were the top 17 bits always ignored, one random word in 2^17 would hit each GiB, and compressed
 * or encrypted data would keep every large leak. So any tag will do near a block's ends, where a
 * pointer with a counter aims, but deep inside it only the common ones do: about one in 220. New
 * blocks shun the places that such words point to, so that those few keep nothing either. */
#ifndef BESOM_HEAP_TAGS_H
#define BESOM_HEAP_TAGS_H

#include "heap/large.h"

/* Whether the word, which less its tag points into the block, keeps it. */
bool tagged_word_keeps(uintptr_t word, const struct large *block);

/* In the pause that starts a full collection: forgets the places not noted in the last one. */
void tags_age_shunned(void);

/* Any marker may note a tagged word that points into the heap's window. */
void tags_shun(uintptr_t word);

/* The lowest address from `start` at which a block of that size lies in no shunned place, or
 * `start` if there is none nearby. */
uintptr_t tags_skip_shunned(uintptr_t start, size_t size);

#endif
