/* This process's profile, as a file that is mapped piece by piece. Records never move.
 * Its callers take turns, with the program's signals blocked. */
#ifndef BESOM_PROFILE_STORE_H
#define BESOM_PROFILE_STORE_H

#include "base/profile_format.h"

/* NULL if the process has no file. */
extern struct profile_header *store_header __attribute__((visibility("hidden")));

/* Makes the file, and lets go of any that a fork has left mapped. If it cannot, it says why. */
bool store_open(void);

/* In the child of a fork, before anything is counted. It makes no system call. */
void store_disown(void);

/* The zeroed contents of a new record, or NULL if the file cannot grow. A reader sees it only after
 * store_publish. */
void *store_add(enum profile_type type, size_t size);
void store_publish(void);

#endif
