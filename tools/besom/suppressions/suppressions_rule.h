/* What the reader, the matcher and the writer of suppressions share. */
#ifndef BESOM_COMMAND_SUPPRESSIONS_RULE_H
#define BESOM_COMMAND_SUPPRESSIONS_RULE_H

#include "suppressions/suppressions.h"

/* Limits on a file. The writer keeps within them too. */
enum { LONGEST_SUPPRESSION_LINE = 65536, MOST_LOCATIONS = 500 };

enum location_type {
    LOCATION_FUNCTION,
    LOCATION_OBJECT,
    LOCATION_SOURCE,
    LOCATION_ANY_FRAMES,
};

/* One line of a Valgrind entry's stack. */
struct location {
    enum location_type type;
    char *pattern;
    unsigned line; /* for a source; 0 matches any */
};

/* It has either a pattern or locations. */
struct suppression_rule {
    unsigned kinds;
    const char *own_text; /* that it came from, or NULL for a file */
    char *pattern;        /* LeakSanitizer's, with `*` at each end that is not anchored */
    struct {
        struct location *items;
        size_t count;
    } locations;
};

#endif
