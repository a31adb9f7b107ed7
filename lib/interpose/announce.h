/* Tells an audit or a leak hunt of a program that is about to be started. */
#ifndef BESOM_INTERPOSE_ANNOUNCE_H
#define BESOM_INTERPOSE_ANNOUNCE_H

#include "audit/account.h"

struct announced {
    struct entry_handle entry; /* an audit's */
    uint64_t serial;           /* a leak hunt's, or 0 */
};

bool announcements_are_wanted(void);

/* It is to run in the calling process, or in a new one. Either address may be a bad one. */
struct announced announce_exec(const char *path, char *const *environment);
struct announced announce_spawn(const char *path, char *const *environment);

/* It has started in that process; or it has not. */
void announce_child(struct announced announced, pid_t child);
void announce_retraction(struct announced announced);

#endif
