/* Durations and sizes as people read and write them. Times are nanoseconds. */
#ifndef BESOM_COMMAND_UNITS_H
#define BESOM_COMMAND_UNITS_H

#include "base/compiler.h"

#define NANOSECONDS_PER_MS 1000000

/* Returned by value, so that a call can stand among printf's arguments. */
struct label {
    char text[32];
};

struct label duration_label(int64_t nanoseconds);
struct label bytes_label(double bytes);
struct label percent_label(double fraction);

/* Reads 2ms, 1.5s or 500us. A bare number is refused, since its unit would be a guess. */
bool duration_parse(const char *text, int64_t *nanoseconds);

#endif
