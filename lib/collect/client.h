/* A client is code of the program's that takes part in collections, by way of the libgc layer. It
 * runs on the collecting thread, with LOCK_COLLECTOR held, and in a pause with the heap's locks. */
#ifndef BESOM_COLLECT_CLIENT_H
#define BESOM_COLLECT_CLIENT_H

#include "mark/marker.h"

/* Those from CLIENT_STOPPED to CLIENT_RESUMING come in a pause. A collection may have several, and
 * one that is skipped has no end. */
enum client_event {
    CLIENT_START,
    CLIENT_STOPPING,
    CLIENT_STOPPED,
    CLIENT_MARKING,
    CLIENT_ROOTS,  /* it may mark */
    CLIENT_MARKED, /* all that the program can reach; it may mark more */
    CLIENT_JUDGED, /* what is unmarked now will be reclaimed */
    CLIENT_RESUMING,
    CLIENT_RESUMED,
    CLIENT_END, /* but for the sweep */
};

typedef void client_listener(enum client_event event);

/* Once, at any time. */
void client_attach(client_listener *listener);

/* False if there is no client. */
bool client_hear(enum client_event event);

/* In a pause: marks from the client's roots, and from any stack in use that it has excluded. */
void client_mark_roots(uintptr_t spill);

/* For the client: the collecting thread's marker where it may mark, or else NULL. Its mark
 * procedures run only after those two events, and so may. */
struct marker *client_marker(void);

#endif
