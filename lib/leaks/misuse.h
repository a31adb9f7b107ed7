/* What follows a heap error while stacks are recorded. Under `besom leaks` the command hears of it
 * at once, in case the process is killed or replaced, and the program goes on: a bad free is simply
 * not made. Otherwise the process aborts, and its last snapshot lists the error. */
#ifndef BESOM_LEAKS_MISUSE_H
#define BESOM_LEAKS_MISUSE_H

#include "base/snapshot_format.h"
#include "mark/retrace.h"

/* The error of a free or realloc of that address, but for the call's own stack. */
struct snapshot_heap_error misuse_describe_bad_free(uintptr_t address);

/* Acts on the errors that are new. For a thread of the program's that holds no lock. */
void misuse_tell(void);

/* For verify_before_abort. */
void misuse_tell_missing_barrier(const struct reference *reference, const struct block *lost);

#endif
