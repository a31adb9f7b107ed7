/* Taking a heap snapshot. The caller holds the collector's lock, has blocked all signals and runs
 * on a private stack. Nothing here uses thread-local variables. */
#ifndef BESOM_LEAKS_SNAPSHOT_H
#define BESOM_LEAKS_SNAPSHOT_H

#include "base/snapshot_format.h"
#include "world/world.h"

struct snapshot {
    struct snapshot_process process;
    const struct stopped_thread *own; /* the calling thread, if it is one of the program's */
    bool has_crashed;                 /* that thread, at an instruction that has faulted */
    uint64_t pipe_serial;             /* see snapshot_stream */
    const struct snapshot_heap_error *only_error; /* or NULL; its stacks are sites */
};

/* At start-up, and in the child of a fork. */
void snapshot_note_start(void);
uint64_t snapshot_start_time(void);

/* One that lists nothing but this error. Writing it needs no stop and no lock. */
struct snapshot snapshot_of_error(const struct snapshot_heap_error *error);

/* Stops the program, or says why it cannot. With labels it needs none of the heap's locks, so a
 * signal handler that has interrupted malloc may call it. */
const char *snapshot_stop(struct snapshot *snapshot, enum snapshot_cause cause, bool is_labelled);

/* Like fork, between the stop and the rest, except that no wait for ordinary children sees the
 * copy, and no signal announces its end. */
long snapshot_fork(void);

/* Between the stop and the rest, or in the copy. Returns 0 or a negative error number; any other
 * failure is told in the snapshot. Without labels it spoils the heap, so it needs the copy. */
long snapshot_write(const struct snapshot *snapshot, int descriptor);

#endif
