/* Tells an audit of a program that is about to be started. Either address may be a bad one. */
#ifndef BESOM_LIBC_ANNOUNCE_H
#define BESOM_LIBC_ANNOUNCE_H

#include "observe/audit_account.h"

/* It is to run in the calling process, or in a new one. */
struct entry_handle announce_exec(const char *path, char *const *environment);
struct entry_handle announce_spawn(const char *path, char *const *environment);

#endif
