/* Stores into marked blocks, which may hide an unmarked one. Dirty cards tell of them in tracked
 * blocks, and written pages in plain ones. Where pages cannot be tracked, all count as written. */
#ifndef BESOM_MARK_RESCAN_H
#define BESOM_MARK_RESCAN_H

#include "mark/marker.h"

/* How much of the heap one item of work harvests. */
enum { HARVEST_PIECE_BYTES = 32 << 20 };

/* Up to this much in plain blocks is simply scanned again each time, so that a small process keeps
 * no descriptor open. */
#define UNTRACKED_BYTES_MOST (4 * MIB)

/* A harvest of the roots failed, so the last pause must scan them whole. */
extern atomic_bool rescan_missed_roots;

/* In a pause, with the sweep finished: decides how plain blocks will be followed in this
 * collection. True if pages are tracked, or if plain blocks are too few for it to matter. */
bool rescan_prepare(bool young);

/* After that. */
bool rescan_is_tracking(void);
bool rescan_has_plain_within(size_t bytes);

/* Queues the search for all stores since the last search. The caller holds LOCK_LARGE. */
void rescan_queue_harvest(struct marker *marker, bool in_pause);

/* The same, but the stores are forgotten. No block may be scanned until this work is finished. */
void rescan_queue_cleaning(struct marker *marker);

/* Queues every marked block, or every marked block that is guarded, to be scanned again. */
void rescan_queue_everything(struct marker *marker);
void rescan_queue_guarded(struct marker *marker);

/* The items of work. */
void rescan_harvest(struct marker *marker, enum work_type type, struct range range);
void rescan_marked(struct marker *marker, unsigned kind, struct range range);

#endif
