#ifndef BESOM_CHECKERS_RUNTIME_BLOCKS_H
#define BESOM_CHECKERS_RUNTIME_BLOCKS_H

#include <stdbool.h>

/* Set once, at start-up. */
extern bool runtime_blocks_are_wanted __attribute__((visibility("hidden")));

#endif
