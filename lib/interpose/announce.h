/* Tells an audit of a program that is about to be started. Either address may be a bad one. */
#ifndef BESOM_INTERPOSE_ANNOUNCE_H
#define BESOM_INTERPOSE_ANNOUNCE_H

#include "audit/account.h"

/* It is to run in the calling process, or in a new one. */
struct entry_handle announce_exec(const char *path, char *const *environment);
struct entry_handle announce_spawn(const char *path, char *const *environment);

#endif
