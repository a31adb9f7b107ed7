/* Writing findings in the audit's ledger, with their stacks. */
#ifndef BESOM_AUDIT_FINDINGS_H
#define BESOM_AUDIT_FINDINGS_H

#include "base/audit_ledger.h"

struct finding {
    uintptr_t address;
    size_t size;
    uint32_t site;
    enum finding_event event;
    enum finding_cure cure;
};

/* It is counted even if there is no room to describe it. The caller holds the collector's lock. */
void finding_report(const struct finding *finding);

#endif
