/* The snapshot that a process writes as it ends, under the `snapshot` option. */
#ifndef BESOM_LEAKS_FINAL_SNAPSHOT_H
#define BESOM_LEAKS_FINAL_SNAPSHOT_H

#include "arch/call_on_stack.h"
#include "base/snapshot_format.h"

/* Once, when Besom is loaded: arranges for it at exit, quick_exit and the fatal signals. */
void final_snapshot_prepare(void (*suspend_listener)(void));

/* See snapshot_delivery.h. The first is also for the child of a fork. */
void final_snapshot_promise(void);
void final_snapshot_withdraw(void);

void *final_snapshot_after_spill(uintptr_t cause, uintptr_t second, uintptr_t third,
                                 uintptr_t fourth, uintptr_t spill);

/* Writes it, if one is wanted and there is none yet. Async-signal-safe. A check leaves the last one
 * still to come. Returns the serial under which the command got it, or 0. */
static ALWAYS_INLINE uint64_t final_snapshot_take(enum snapshot_cause cause)
{
    void *serial = call_with_spill(cause, 0, 0, 0, final_snapshot_after_spill);
    /* No tail call: a report takes the innermost frame for Besom's. */
    compiler_fence();
    return (uintptr_t)serial;
}

/* Before an exec, after which there will be none: has check_heap look at the whole heap now. */
void final_snapshot_forgo(void);

/* Before code that takes the heap's locks; program_signals_deliver_if must follow that.
 * A signal that ended the program there would wait for the collector's lock, whose holder may be
 * waiting for one of those. */
bool final_snapshot_hold_off(void);

#endif
