/* The part of an audit's report that lists its findings, and what to do about them. */
#ifndef BESOM_COMMAND_AUDIT_FINDINGS_H
#define BESOM_COMMAND_AUDIT_FINDINGS_H

#include "base/audit_ledger.h"

void audit_findings_print(const struct ledger *ledger);

#endif
