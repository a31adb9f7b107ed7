/* Tells tagged pointers deep into condemned blocks from random data that only looks so.
 *
 * One random word in 128 has the window's byte, and then points anywhere in that TiB. Nearly all
 * such words miss every block, so counting those strays says how many hits to expect by chance.
 * Words are judged by origin, which is the site of the block that holds them, or the roots, so that
 * a buffer of random data excuses no table of pointers. All of it is for a check's pause. */
#ifndef BESOM_AUDIT_CHANCE_H
#define BESOM_AUDIT_CHANCE_H

#include "heap/block.h"

enum { ORIGIN_BITS = 10 };

/* Sites may share one. `source` is NULL for a root. */
unsigned chance_origin_of(const struct block *source);

void chance_reset(void);
void chance_add_stray(unsigned origin);

/* Once for each condemned large block, and once for each that is hit. */
void chance_add_target(size_t bytes);
void chance_add_hit(unsigned origin);

bool chance_explains_hits(unsigned origin);

#endif
