/* This process's entry in the audit's ledger, and those of the programs that it starts. Without a
 * ledger each call does nothing. All are async-signal-safe. */
#ifndef BESOM_AUDIT_ACCOUNT_H
#define BESOM_AUDIT_ACCOUNT_H

#include "audit/ledger.h"

/* At the start of a program, and in the child of a fork. */
void account_open(void);
void account_reset_after_fork(void);

/* The process's id, with no system call. */
int account_process(void);

void account_note_foreign_malloc(void);
void account_note_allocation(void);
void account_note_ring(void);

/* The caller holds the collector's lock. A check settles what was owed if it leaves no block to
 * watch. */
void account_note_check(bool settles);
void account_note_skip(const char *reason);

/* Why the process is about to end unchecked. */
void account_explain(const char *reason);

bool account_is_owing(void);

/* The process is ending, and owes nothing. If it goes on after all, it opens the account again. */
void account_close(void);
void account_reopen(void);

/* A program that this process is about to start. */
struct announcement {
    const char *path;
    const char *reason; /* why Besom will not start in it, or NULL */
    bool replaces;      /* it is to run in the calling process */
    bool may_ask;       /* for the user and the directory, by system calls */
};

struct entry_handle account_announce(const struct announcement *program);

/* It could not be started. */
void account_retract(struct entry_handle handle);

#endif
