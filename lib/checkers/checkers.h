/* What programs and people expect of a leak checker, from the ones that they have: LeakSanitizer's
 * calls, and Valgrind's way with the C library's own blocks and with children.
 *
 * Whatever a program says can only make a collection keep more. */
#ifndef BESOM_CHECKERS_CHECKERS_H
#define BESOM_CHECKERS_CHECKERS_H

#include "heap/block.h"

/* Once, when Besom is loaded into a process that may be asked for a snapshot. */
void checkers_init(void);

/* Under besom-memcheck, where the program's calls of LeakSanitizer do nothing. */
bool checkers_imitate_valgrind(void);

/* Ignored blocks. Each is pinned, so it is a root until it is freed. */

/* How many calls of __lsan_disable this thread has yet to undo. */
extern THREAD_LOCAL unsigned checkers_disablings __attribute__((visibility("hidden")));

/* Any address will do. One that is in no block is passed over. */
void checkers_ignore(const void *address);

static inline void *checkers_note_allocated(void *block)
{
    if (UNLIKELY(checkers_disablings))
        checkers_ignore(block);
    return block;
}

/* Before realloc keeps a block in place. To LeakSanitizer the result is a new block, so one that
 * may have been ignored must move. */
static inline bool checkers_allow_resize(const struct block *block)
{
    checkers_note_allocated((void *)block->range.start);
    return checkers_disablings || !(block->flags & FLAG_ANNOTATED);
}

/* Root regions. The first two take LOCK_ANNOTATIONS, which the rest need held. */

enum region_standing {
    ROOTS_UNMENTIONED,
    ROOTS_WITHDRAWN, /* it was registered once, and is no longer */
    ROOTS_REGISTERED,
};

void checkers_register_region(struct range region);
void checkers_unregister_region(struct range region);

/* It is quickest for addresses that rise. */
enum region_standing checkers_standing_of(uintptr_t address);

/* Visits the registered ones. */
void checkers_visit_regions(void (*visit)(struct range region));

/* What the program's __lsan_default_suppressions returned at start-up, or "". */
const char *checkers_default_suppressions(void);

/* As the process exits, if besom-memcheck has asked for that: finds the blocks that the C and C++
 * libraries would free for Valgrind. It frees nothing, and is async-signal-safe. */
void checkers_find_runtime_blocks(void);
void checkers_visit_runtime_blocks(void (*visit)(uint64_t address, void *context), void *context);

#endif
