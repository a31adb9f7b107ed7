/* The option check_heap: finding writes that the program should not have made, by what they leave.
 *
 * The bytes after each block are its guard, and hold a pattern. So does all of a freed block while
 * it is in quarantine. A guard is checked when its block is freed or resized, a freed block when it
 * leaves the quarantine, and both in each snapshot. Damage is repaired, so that it counts once.
 * Reads leave nothing, and are not checked. */
#ifndef BESOM_LEAKS_HEAP_CHECK_H
#define BESOM_LEAKS_HEAP_CHECK_H

#include "leaks/labels.h"

#include <string.h>

enum {
    GUARD_BYTES_LEAST = 16,
    GUARD_BYTES_MOST = 512,
    /* No word of it is a pointer, or even a valid address. */
    PATTERN_BYTE = 0xdb,
};

/* Set once, at start-up. */
extern bool heap_check_is_on __attribute__((visibility("hidden")));

/* At least GUARD_BYTES_LEAST. Most stretches are too short for a call to pay. */
static ALWAYS_INLINE void pattern_fill(char *start, size_t size)
{
    if (size > 4 * (size_t)GUARD_BYTES_LEAST) {
        memset(start, PATTERN_BYTE, size);
        return;
    }
    for (size_t done = 0; done + GUARD_BYTES_LEAST < size; done += GUARD_BYTES_LEAST) {
        memset(start + done, PATTERN_BYTE, GUARD_BYTES_LEAST);
        compiler_fence();
    }
    memset(start + size - GUARD_BYTES_LEAST, PATTERN_BYTE, GUARD_BYTES_LEAST);
}

static ALWAYS_INLINE uint64_t pattern_difference(const char *start)
{
    const uint64_t pattern = UINT64_MAX / UINT8_MAX * PATTERN_BYTE;
    uint64_t words[2];
    memcpy(words, start, sizeof words);
    return (words[0] ^ pattern) | (words[1] ^ pattern);
}

static ALWAYS_INLINE bool pattern_is_whole(const char *start, size_t size)
{
    uint64_t difference = pattern_difference(start + size - GUARD_BYTES_LEAST);
    if (size > 4 * (size_t)GUARD_BYTES_LEAST)
        return !difference && !memcmp(start, start + GUARD_BYTES_LEAST, size - GUARD_BYTES_LEAST);
    for (size_t done = 0; done + GUARD_BYTES_LEAST < size; done += GUARD_BYTES_LEAST)
        difference |= pattern_difference(start + done);
    return !difference;
}

/* Before the block gets its label. */
static ALWAYS_INLINE void guard_lay(char *block, size_t size, size_t slack)
{
    pattern_fill(block + size, size_min(slack, GUARD_BYTES_MOST));
}

static ALWAYS_INLINE bool guard_is_whole(const char *block, size_t slot_size, size_t slack)
{
    return pattern_is_whole(block + slot_size - slack, size_min(slack, GUARD_BYTES_MOST));
}

/* Each of these counts an error if there is damage. `site` is of the call that has noticed it. */
void heap_check_guard(const struct block *block, struct label label, uint32_t site);
void heap_check_freed(const struct block *block);

/* Around a change of size in place, during which the block has no guard. */
void heap_check_before_resize(const struct block *block, uint32_t site);
void heap_check_after_resize(const struct block *block);

/* As it enters the quarantine. */
void heap_check_fill_freed(const struct block *block);

/* While the program is stopped: checks every block that the program holds. False if there is
 * no memory for that. */
bool heap_check_all_guards(void);

#endif
