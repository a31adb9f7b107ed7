/* What the twin does, from the fork to its exit. It has every signal blocked, the locks of the
 * pause, and the work that the pause has queued. */
#ifndef BESOM_TWIN_LIFE_H
#define BESOM_TWIN_LIFE_H

#include "twin/verdict.h"

/* It gives up when less memory than this is left to the process's control group or the machine. */
#define TWIN_ROOM_LEAST (48 * MIB)

__attribute__((noreturn)) void twin_live(struct verdict *verdict, struct marker *marker,
                                         long program);

#endif
