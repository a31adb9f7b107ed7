/* Names the allocation stacks in an audit's ledger. */
#ifndef BESOM_COMMAND_AUDIT_STACKS_H
#define BESOM_COMMAND_AUDIT_STACKS_H

#include "base/audit_ledger.h"
#include "symbols/call_stack.h"

struct audit_stacks {
    const struct ledger *ledger;
    struct call_stacks names;
    struct symbol_module **modules; /* by their place in the ledger's data, in words */
};

struct audit_stacks audit_stacks_new(const struct ledger *ledger);

/* A stack without frames if the ledger has none at that place. */
const struct call_stack *audit_stacks_find(struct audit_stacks *stacks, uint32_t place);
void audit_stacks_free(struct audit_stacks *stacks);

#endif
