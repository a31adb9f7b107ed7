/* The processes that an audit could not check, and why. */
#ifndef BESOM_COMMAND_AUDIT_GAPS_H
#define BESOM_COMMAND_AUDIT_GAPS_H

#include "audit/audit_family.h"

struct gaps {
    struct gap {
        pid_t process; /* 0 if it is not known */
        char *program, *reason;
    } * items;
    size_t count;
    size_t unlisted; /* more, for which the ledger had no room */
};

/* `running` must have been listed before the ledger was copied. */
struct gaps gaps_find(const struct ledger *ledger, const struct family *family,
                      struct processes running);

static inline size_t gaps_total(const struct gaps *gaps)
{
    return gaps->count + gaps->unlisted;
}

/* One line for each program and reason. */
void gaps_print(struct gaps *gaps);
void gaps_free(struct gaps *gaps);

#endif
