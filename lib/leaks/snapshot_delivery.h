/* Where the option snapshot sends one: to a file, or through the pipe of `besom leaks`. */
#ifndef BESOM_LEAKS_SNAPSHOT_DELIVERY_H
#define BESOM_LEAKS_SNAPSHOT_DELIVERY_H

#include "leaks/snapshot.h"

/* Shows that this process has yet to deliver its own: by a message, or by an empty partial file.
 * Whoever changes the process's credentials or root withdraws the promise first, since the file
 * might stay out of reach, and renews it afterwards. One caller at a time. */
void snapshot_promise(void);
void snapshot_withdraw(void);

/* Under the rules of snapshot_write. With a failure, it delivers that in the snapshot's place. */
void snapshot_deliver(struct snapshot *snapshot, const char *failure);

#endif
