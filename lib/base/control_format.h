/* How `besom status` and `besom control` talk to a process that has listen=on. docs/formats.md has
 * the requests and the answer. It is a second address, because connecting to the first is already a
 * request for a snapshot. */
#ifndef BESOM_BASE_CONTROL_FORMAT_H
#define BESOM_BASE_CONTROL_FORMAT_H

#include "base/snapshot_format.h"

#include <string.h>

enum { CONTROL_FORMAT = 1, CONTROL_REQUEST_BYTES_MOST = 128 };

#define CONTROL_STATUS "status"
#define CONTROL_COLLECT "collect"

/* What Besom's threads and copies call themselves. Every release has had the first. */
#define LISTENER_NAME "besom listener"
#define DEPUTY_NAME "besom deputy"
#define TWIN_NAME "besom-marker"

/* Like snapshot_address. */
static inline socklen_t control_address(struct sockaddr_un *address, uint64_t space, pid_t id)
{
    static const char ending[] = "/control";
    socklen_t length = snapshot_address(address, space, id);
    memcpy((char *)address + length, ending, sizeof ending - 1);
    return length + (socklen_t)(sizeof ending - 1);
}

static inline bool control_can_set(const char *key)
{
    return strcmp(key, "limit") == 0 || strcmp(key, "growth") == 0 || strcmp(key, "reclaim") == 0;
}

#endif
