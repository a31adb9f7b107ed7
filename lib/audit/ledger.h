/* This process's side of the audit's ledger. Apart from ledger_attach, nothing here makes a system
 * call or takes a lock. */
#ifndef BESOM_AUDIT_LEDGER_H
#define BESOM_AUDIT_LEDGER_H

#include "base/audit_ledger.h"

/* NULL without an audit, or if its ledger is out of reach. Set once, at start-up. */
extern struct ledger *ledger;

/* One use of one entry. */
struct entry_handle {
    _Alignas(8) uint32_t number; /* from 1; 0 if the table was full */
    uint32_t serial;
};

/* Says why not, if it fails. */
bool ledger_attach(const char *address);

/* Adds an entry with the contents' status and fields. */
struct entry_handle ledger_add(const struct ledger_entry *contents);

/* These do nothing if the entry has been removed. */
void ledger_set_state(struct entry_handle handle, enum entry_state state);
void ledger_set_process(struct entry_handle handle, int process);
void ledger_set_reason(struct entry_handle handle, const char *reason);

/* ENTRY_FREE if it has been removed. */
enum entry_state ledger_state(struct entry_handle handle);

/* Removes the entry that awaits the program which has just started in this process. Returns whether
 * the process has been counted before. */
bool ledger_answer_start(int process, int parent);

void ledger_remark(enum remark_kind kind, const char *text);

/* Cuts the text short if need be. */
void ledger_copy_text(char *field, size_t size, const char *text);

#endif
