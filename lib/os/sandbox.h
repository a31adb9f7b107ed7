/* Which system calls Besom may make. A seccomp filter can kill the process for any of them.
 *
 * A filter that the program installs is judged before it comes into force. One that was inherited
 * cannot be read, so the first time that Besom wants more than the basic calls, a throwaway copy of
 * the process tries them all. A call that only fails is no danger: every caller copes with that. */
#ifndef BESOM_OS_SANDBOX_H
#define BESOM_OS_SANDBOX_H

#include "arch/syscall.h"
#include "base/compiler.h"

#include <errno.h>

/* Each stands for the calls that sandbox.c lists for it. */
enum ability {
    /* An inherited filter is trusted with these three: the loader and malloc need as much, and
     * starting a process is all that a trial takes. */
    ABLE_TO_COLLECT,
    ABLE_TO_WRITE,
    ABLE_TO_TRY,

    ABLE_TO_STOP_THREADS,
    ABLE_TO_START_HELPERS,
    ABLE_TO_PLACE_HELPERS,
    ABLE_TO_ASK_SYSTEM,
    ABLE_TO_TIME_PROCESS,
    ABLE_TO_SCAN_PAGES,
    ABLE_TO_TRACK_PAGES,
    ABLE_TO_ASK_RESIDENCE,
    ABLE_TO_COPY,
    ABLE_TO_MOVE_PAGES,
    ABLE_TO_PROBE_ADDRESSES,
    ABLE_TO_PROVE_SOLITUDE,
    ABLE_TO_WAIT_AND_DISCARD,
    ABLE_TO_GROW_DESCRIPTORS,
    ABLE_TO_HAVE_TWIN,
    ABLE_TO_SNAPSHOT,
    ABLE_TO_LISTEN,
    ABLE_TO_PROFILE,
    ABLE_TO_JOIN_AUDIT,
    ABLE_TO_AUDIT_IN_DETAIL, /* with stacks, names of programs, and a check at a fatal signal */
    ABILITY_COUNT
};

/* At start-up, once the options are known. */
void sandbox_init(void);

/* Whether those calls are safe, after a trial if need be. Async-signal-safe, as are the rest. */
bool sandbox_allows(enum ability ability);

/* A bit for each ability. One that is in neither awaits the trial. Bits are only ever set. */
extern _Atomic unsigned sandbox_allowed __attribute__((visibility("hidden")));
extern _Atomic unsigned sandbox_withdrawn __attribute__((visibility("hidden")));

/* The same without a trial, for what is not worth one. */
static inline bool sandbox_is_known_to_allow(enum ability ability)
{
    return sandbox_allowed >> ability & 1 && !(sandbox_withdrawn >> ability & 1);
}

/* False once any call might kill, so that no collection will ever run again. */
static inline bool sandbox_is_open(void)
{
    return !(sandbox_withdrawn >> ABLE_TO_COLLECT & 1);
}

/* Holds the trial now if one is still to come, because it may not be possible later. */
void sandbox_try_now(void);

/* A bit for each ability that has a call of which `threatens` says so. */
unsigned sandbox_find_threatened(bool (*threatens)(long number, void *context), void *context);

/* For good. Losing ABLE_TO_COLLECT leaves only what it takes to say so. */
void sandbox_withdraw(unsigned abilities);

/* raw_syscall, or -EPERM. */
#define syscall_if(ability, ...) (sandbox_allows(ability) ? raw_syscall(__VA_ARGS__) : -EPERM)

#endif
