/* A pause: the program's threads stopped, outside the allocator's critical sections, with its
 * mappings listed. */
#ifndef BESOM_COLLECT_PAUSE_H
#define BESOM_COLLECT_PAUSE_H

#include "mark/marker.h"

/* The collecting thread's own stack. */
struct caller {
    uintptr_t spill;   /* its registers; nothing that the program holds lies lower in its frames */
    uintptr_t deepest; /* the stack pointer at which it left for the private stack */
    /* NULL, unless it is a thread of Besom's own. Then this is program_signal_handler_frame of the
     * main thread, which is read only while that exists. */
    const volatile uintptr_t *handler_frame;
};

/* What makes every pause longer, whatever the heap. */
struct crowd {
    size_t threads, mappings;
    size_t small_root_bytes; /* outside large mappings */
    size_t surveyed_bytes;
};

struct pause {
    struct caller caller;
    uint64_t start, end;
    uint64_t phase_start;
    uint64_t fixed_time; /* to stop the threads, mark the roots and find what was written */
    size_t in_use;       /* bytes, if marking ended in it */
    struct crowd crowd;
    bool stopped;
    uint32_t protection_keys;
};

/* A failure that is no skip: the program was stopped at a bad moment, and a later one will do. */
extern const char pause_untimely[];

/* For a thread of Besom's own: stops the program outside the allocator until world_let_go, and
 * waits for no lock. Given a handler_frame, it must be timely too. NULL, or why it is not stopped.
 */
const char *pause_hold_program(const volatile uintptr_t *handler_frame);

/* NULL, or why the threads or the mappings cannot be had. Either way pause_end must follow. The
 * caller has blocked the program's signals and runs on a private stack. */
const char *pause_begin(struct pause *pause);
void pause_end(struct pause *pause, const char *name);

/* Logs the time since the last phase under this name, and returns it. */
uint64_t pause_end_phase(struct pause *pause, const char *name);

/* Marks from the registers, the kernel and the mappings. Sets marking.failed if some cannot be
 * read. */
void pause_mark_roots(struct pause *pause, struct marker *marker, enum root_extent extent);

/* About how much data there is in large root mappings whose writes cannot be tracked. The second
 * brings that up to date when a twin has read them. */
size_t pause_unwatchable_root_bytes(void);
void pause_note_roots_of_twin(void);

void pause_drop_ended_threads(void);

/* The same, and keeps the slots in the threads' runs and caches from both marking and the sweep. */
void pause_hold_slots(void);

#endif
