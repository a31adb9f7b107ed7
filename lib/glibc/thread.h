/* The layout of glibc's descriptor of a thread, which nothing else in Besom knows.
 *
 * On x86-64 the ABI fixes its first words, and the thread-local variables lie below it. On AArch64
 * they lie above it, and it is known by a pointer to its own first block of keys. glibc publishes
 * its size and some fields for debuggers, and the place of the stack's bounds is found in a
 * descriptor whose stack is known. All are checked against the thread that starts Besom. If any is
 * amiss no descriptor is read: threads' stacks are then scanned whole, and what ended threads have
 * left counts as reachable. */
#ifndef BESOM_GLIBC_THREAD_H
#define BESOM_GLIBC_THREAD_H

#include "arch/processor.h"
#include "base/compiler.h"

#include <sys/types.h>

enum { GLIBC_THREAD_ALIGNMENT = THREAD_LOCALS_FOLLOW_DESCRIPTOR ? 16 : 64 };

struct glibc_thread {
    struct range range;
    struct range tls_table; /* the word that points to it */
    struct range fields;    /* its own, without what the ABI puts there */
    uintptr_t memory_end;   /* of its thread-local variables too, if it is known */
    uintptr_t stack_start;  /* the stack ends at the descriptor; 0 if it is elsewhere */
    uintptr_t guard_start;  /* the same, even if that is below the mapping */
    pid_t id;               /* 0 or less once it has ended, except that the first may keep it */
    bool is_exiting;        /* it has begun to end, and may have finished */
    bool is_released;       /* and is joined or detached: nobody will ask for its result */
    bool is_first;          /* the thread that the program started with */
};

/* At start-up, on one of the program's threads. Only the first call does anything. */
void glibc_thread_learn(void);

/* Whether the calls below may be made. The first time that they may not, it tells the user. */
bool glibc_thread_is_understood(void);

/* The descriptor that the GLIBC_THREAD_ALIGNMENT bytes from that address give away, or 0. */
uintptr_t glibc_thread_seen_at(uintptr_t address, const uintptr_t *words);

/* False if it is none after all, or does not lie wholly in that mapping. The stack is cut to it. */
bool glibc_thread_read(uintptr_t address, struct range mapping, struct glibc_thread *thread);

/* Where it has its thread-local variables, if they take at most that many bytes. */
struct range glibc_thread_locals(const struct glibc_thread *thread, size_t bytes);

/* Where the first thread's frames end, and the program's arguments begin. */
uintptr_t glibc_first_stack_end(void);

#endif
