/* The process's memory mappings, as the kernel lists them. */
#ifndef BESOM_OS_MAPPINGS_H
#define BESOM_OS_MAPPINGS_H

#include "os/vector.h"

enum mapping_type {
    MAPPING_ANONYMOUS, /* private */
    MAPPING_PRIVATE_FILE,
    MAPPING_SHARED_MEMORY,
    MAPPING_SHARED_FILE,
    MAPPING_RING,    /* io_uring's queues */
    MAPPING_SPECIAL, /* a device, or the kernel's own: reading it may have effects */
};

struct mapping {
    struct range range;
    int protection; /* PROT_READ and so on */
    enum mapping_type type;
};

typedef VECTOR(struct mapping) mapping_list;

/* Replaces the list, in address order. False unless it is complete. */
bool mappings_read(mapping_list *list);

/* One line of /proc/PID/maps. */
struct mapping mapping_parse(const char *line);

#endif
