/* Switches, counts and sizes as people write them. Each parser takes the whole string, and leaves
 * its result alone when it returns false. None allocates or changes errno. */
#ifndef BESOM_BASE_QUANTITY_H
#define BESOM_BASE_QUANTITY_H

#include "base/compiler.h"

/* on, 1, true or yes; off, 0, false or no. */
bool quantity_parse_switch(const char *text, bool *result);

/* A whole number from 1 to `most`, which `unit` may follow. */
bool quantity_parse_count(const char *text, const char *unit, unsigned most, unsigned *result);

/* Bytes: 4096, 64M, 64m, 64MB, 64MiB or 1.5G. Every unit is a power of 1024. */
bool quantity_parse_size(const char *text, size_t *result);

#endif
