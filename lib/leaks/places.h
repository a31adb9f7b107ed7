/* Which thread and function each part of the stacks belongs to, and which parts are dead.
 *
 * Only reports use this. A collection must prove a word dead, because it reclaims on that basis. A
 * report is wrong whenever a stale word hides a leak, so it goes by what is true of ordinary
 * programs. Dead, for a report, are:
 *   - a thread's own stack below its stack pointer;
 *   - the stack and thread-local variables of a thread that has ended, which glibc keeps for reuse;
 *   - in a thread that is waiting or exiting, the innermost frames of libc and Besom, apart from
 *     the registers that they have saved. Their unused slots show what the program's last calls
 *     left there;
 *   - in a thread that has crashed, the scratch registers and the red zone. They show the same, and
 *     what is only there is never going to be stored;
 *   - the spare stacks, on which Besom unwinds;
 *   - the signal stack on which a fatal signal was delivered, and Besom's own unless a handler is
 *     running there. Each pause leaves a thread's registers on it. */
#ifndef BESOM_LEAKS_PLACES_H
#define BESOM_LEAKS_PLACES_H

#include "base/snapshot_format.h"
#include "os/vector.h"
#include "world/world.h"

enum liveness {
    WORDS_DEAD,
    WORDS_LIVE_FOR_LIBC, /* only a pointer to a block from this call of libc counts */
    WORDS_LIVE,
};

struct place {
    struct range range;
    enum snapshot_root_kind kind;
    enum liveness liveness;
    uint64_t saved_words; /* those below range.end that are live regardless: see os/unwind.h */
    uint32_t thread;      /* from 1; 0 for one that has ended */
    uintptr_t code;       /* inside the function that it belongs to, or 0 */
};

struct places {
    VECTOR(struct stopped_thread) threads;
    VECTOR(struct place) memory;    /* in address order */
    VECTOR(struct place) registers; /* where they are saved */
    struct range libc;
};

/* Between root_memory_open and root_memory_close, once the modules are listed. `own` is the calling
 * thread, or NULL if that is none of the program's. False if there is no memory. */
bool places_find(struct places *places, const struct stopped_thread *own, bool has_crashed);
void places_clear(struct places *places);

/* NULL if the address is in none. */
const struct place *place_at(const struct places *places, uintptr_t address);

#endif
