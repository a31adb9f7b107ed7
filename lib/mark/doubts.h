/* Pointers one past the end.
 *
 * In a tight span, a word that points at a slot's start may mean the block before. That block must
 * be kept, and so must what it reaches, and the blocks before those: in a program that leaks, this
 * can hold on to everything ever allocated. A spare byte cures that, but costs up to half as much
 * memory again. So a class is padded only once the rule is seen to hold garbage.
 *
 * To see that, a full collection at first only puts such blocks in doubt. When all else is marked,
 * it settles the doubts by marking the blocks that are still in doubt, and from then on marks them
 * at once, as a young collection always does. What that step marks is held by the rule alone.
 *
 * A doubt can overwrite a mark that another marker has just made. The block is then only marked and
 * scanned again, since no marker is busy when the settling starts. */
#ifndef BESOM_MARK_DOUBTS_H
#define BESOM_MARK_DOUBTS_H

#include "mark/marker.h"

/* How much of the heap one item of work settles. */
enum { DOUBTS_PIECE_BYTES = 1 << 20 };

/* At the start of any marking. */
void doubts_begin(bool young);

/* With the work finished and all else marked: queues the settling, unless that has been done. */
bool doubts_queue_settling(struct marker *marker);

/* The item of work. */
void doubts_settle(struct marker *marker, struct range spans);

/* With the work finished: if that was the settling, pads the classes that hold too much, and sets
 * marking.held_bytes. */
void doubts_judge(void);

/* What doubts_judge has found, for another process to take over as if it had done the marking. */
struct doubt_findings {
    size_t held_bytes;
    uint32_t blamed; /* a bit for each tight class */
};

struct doubt_findings doubts_findings(void);
void doubts_adopt(struct doubt_findings findings);

/* For a program that will leak everything. */
void doubts_pad_all(void);

#endif
