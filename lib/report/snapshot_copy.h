/* The listener's answer to `besom snapshot`. It stops the program only to fork. The copy, which has
 * none of the program's descriptors, works out the snapshot and sends it. */
#ifndef BESOM_REPORT_SNAPSHOT_COPY_H
#define BESOM_REPORT_SNAPSHOT_COPY_H

#include "base/compiler.h"

struct snapshot_copy {
    long id;    /* 0 while there is none */
    int handle; /* becomes readable when it has ended; or -1 */
};

/* Sends a refusal if there can be none. It gives up once `suspensions` is not 0. */
struct snapshot_copy snapshot_copy_start(int connection, const _Atomic int *suspensions);

/* Ends it if need be, and waits for it. */
void snapshot_copy_end(struct snapshot_copy *copy);

#endif
