/* What the program does. Each operation changes real memory and the shadow alike, and returns false
 * if what happened is not what its name says, as when realloc moves a block after all. */
#ifndef MODEL_MUTATOR_H
#define MODEL_MUTATOR_H

#include "shadow.h"

/* stores.c */

enum form { ALIGNED, UNALIGNED, INTERIOR, PAST_END, NAN_BOXED, TAGGED };

bool store(int form);
bool store_with_barrier(int unused);
bool store_by_copy(int unused);
bool begin_write(int unused);
bool end_write(int unused);
bool drop_pointer(int unused);

/* Makes some block depend on a new store into this part, so that it is lost if the collector misses
 * the store. Every operation does so to the memory that it affects. */
void entrust(struct place *holder, struct part part);

/* Stores a pointer to the block in some other place. */
void attach(struct place *block);

/* Overwrites the pointers to a block. `may_dangle` leaves some, which no longer count. */
void detach(struct place *block, bool may_dangle);

/* After realloc: mends the pointers to the block that are no longer right. */
void repoint(struct place *block, size_t old_size);

/* Ends the cells that touch the part. */
void erase_cells(struct place *place, struct part part);

void close_write(struct place *block);

/* blocks.c */

enum scale { SMALL, LARGE, SPARSE, HUGE, SCALE_COUNT };
enum allocator { MALLOC, CALLOC, ALIGNED_ALLOC, PLAIN, TRACKED, DATA, ALLOCATOR_COUNT };

bool allocate_by(int allocator);
bool allocate_at(int scale);
bool free_at(int scale);
bool pin(int unused);
bool unpin(int unused);

enum scale scale_of(size_t size);
size_t size_at(enum scale scale);
place_test is_block_at;

/* Nothing points to it yet. */
struct place *block_create(enum allocator allocator, enum scale scale);

/* A reachable block that `suits` accepts, or failing that a new one as described. */
struct place *block_obtain(place_test *suits, int argument, enum allocator allocator,
                           enum scale scale);
enum allocator any_allocator(void);

void block_drop(struct place *block);

/* Called for a block that the program has lost. */
void block_bury(struct place *block);

/* resizes.c */

bool grow_in_place(int scale);
bool grow_by_moving(int scale);
bool shrink_in_place(int scale);
bool shrink_by_moving(int scale);

/* pages.c: each takes BLOCK or MAPPING. */

bool protect(int type);
bool unprotect(int type);
bool map_over(int type);

void lift_guard(struct place *place);

/* Gives back the pages from that offset on, which hold no cell, so that the block is sparse even if
 * its memory was used before. */
void hollow_out(struct place *block, size_t offset);

/* mappings.c: each takes whether the mapping is large enough to be watched. */

bool mapping_make(int watched);
bool mapping_grow(int watched);
bool mapping_shrink(int watched);
bool mapping_move(int watched);
bool mapping_drop(int watched);

struct place *mapping_obtain(bool watched);

/* forks.c */

bool fork_and_go_on(int in_child);

/* Returns in a child. The caller's process waits for all descendants, and exits as they do. */
void fork_supervised(void);

#endif
