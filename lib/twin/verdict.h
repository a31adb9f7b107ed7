/* The memory that the program shares with its twin. The twin writes it, but for `is_awaited`. */
#ifndef BESOM_TWIN_VERDICT_H
#define BESOM_TWIN_VERDICT_H

#include "mark/doubts.h"

enum { UNINHERITED_MOST = 4096, LAST_WORDS_BYTES = 512 };

enum twin_stage {
    TWIN_FORKED,
    TWIN_APART, /* it no longer holds any file of the program's */
    /* The rest are how it has ended. */
    TWIN_DONE,
    TWIN_LACKED_FILES,
    TWIN_LACKED_PAGES, /* which `uninherited` lists */
    TWIN_LACKED_ROOM,
    TWIN_COULD_NOT_READ,
    TWIN_ABORTED, /* with its last words */
};

struct verdict {
    _Atomic enum twin_stage stage; /* publishes all that is not atomic */
    atomic_bool is_awaited;        /* the program has nothing better to do */
    _Atomic size_t marked_bytes;   /* so far */
    _Atomic size_t signs_of_life;
    size_t root_bytes, untouched_bytes, steps;
    struct doubt_findings doubts;
    char last_words[LAST_WORDS_BYTES];
    size_t uninherited_count;
    struct range uninherited[UNINHERITED_MOST];
};

/* In the pause, before the fork. NULL if there is no memory. */
struct verdict *verdict_open(void);
void verdict_close(void);

/* In the twin, once marking is complete. */
void verdict_write(void);

/* The rest are for the program, once it is written. This one takes over all but the marks. */
void verdict_adopt_findings(void);

/* Unmarks the dead blocks and marks all others, a little at each call. True once it has been
 * through the small ones. */
bool verdict_apply_some(void);

/* In a pause: does the same for the large blocks, and for small ones allocated since. */
void verdict_apply_rest(void);

/* Whether the address lay in a dead block. */
bool verdict_condemns(uintptr_t address);

#endif
