/* The program's signal handlers run behind stubs, which take the thread out of its safe region.
 *
 * Each distinct handler has a stub of its own for good, so the kernel's table of actions stays the
 * only record of what is installed. Nothing needs a lock, a vfork child cannot disturb its parent,
 * and whoever saves and restores an action behind libc's back gets the right handler. */
#ifndef BESOM_WORLD_PROGRAM_SIGNALS_H
#define BESOM_WORLD_PROGRAM_SIGNALS_H

#include "arch/signal_context.h"

/* What to install for this handler. SIG_IGN and its like stand for themselves. */
signal_handler *program_signal_wrap(int number, signal_handler *handler);

/* What to tell the program is installed. */
signal_handler *program_signal_unwrap(signal_handler *installed);

/* From now on this handler stands in for the default action of those signals. */
void program_signals_catch_fatal(signal_handler *handler, uint64_t signals);

/* Undoes that, before the system calls that it takes become dangerous. */
void program_signals_release_fatal(void);

/* For that handler: takes the default action of a signal that is blocked. */
void program_signal_die_of(int number);

/* Between these two, a signal that usually ends a program waits to be delivered to this thread.
 * They nest, and make no system call unless one comes. The first returns whether it is the
 * outermost, and only then is the second called. */
bool program_signals_defer(void);
void program_signals_deliver(void);

static inline void program_signals_deliver_if(bool were_deferred)
{
    if (were_deferred)
        program_signals_deliver();
}

/* True if a handler without a stub is installed, or was at an earlier call. Then a thread that
 * claims to be in a safe region may be running that handler, or may have jumped out of it. */
bool program_signals_bypass_stubs(void);

/* How many handlers have interrupted a safe region of this thread. */
unsigned program_signal_interruptions(void);

/* Where this thread keeps the frame of its innermost handler, or 0. A handler that was left by a
 * jump stays on record, so the thread may be in one only while its stack pointer is lower. */
const volatile uintptr_t *program_signal_handler_frame(void);

/* The program has been handed this signal, so the kernel no longer holds its value. */
void program_signal_received(const siginfo_t *info);

#endif
