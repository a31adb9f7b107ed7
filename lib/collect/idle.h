/* How much free memory to keep, and when to return the rest to the OS. There is no background
 * thread, so it is decided as the program allocates and frees. Any thread may call these. */
#ifndef BESOM_COLLECT_IDLE_H
#define BESOM_COLLECT_IDLE_H

#include "base/compiler.h"

/* Returns up to `most` bytes, if more are idle than the program is likely to need soon. */
void idle_release_excess(size_t most);

/* The same for a little, or more after a large change. */
static inline void idle_trim(size_t changed_bytes)
{
    idle_release_excess(2 * MIB + 2 * changed_bytes);
}

/* The program has just freed a large block of that size. */
void idle_note_large_free(size_t size);

/* mallopt's settings, which take the place of Besom's own judgement. */
enum idle_setting {
    IDLE_TRIMMED_FROM,  /* idle bytes are kept up to this */
    IDLE_PADDING,       /* and this many always are */
    IDLE_UNMAPPED_FROM, /* a freed block of this size goes back at once */
    IDLE_MAPPINGS_MOST, /* unless this is 0 */
    IDLE_SETTING_COUNT
};

void idle_set(enum idle_setting setting, size_t value);

/* The program has gone quiet. Returns how many of the idle bytes should go back. */
size_t idle_forget_needs(void);

/* The most that the heap has held for blocks in use. */
size_t idle_peak_bytes(void);

/* What the program has needed in the past counts for less after each full collection. */
void idle_note_full_collection(void);

#endif
