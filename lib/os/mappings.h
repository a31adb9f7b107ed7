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
    struct range dead; /* for the list's user; empty at first */
};

typedef VECTOR(struct mapping) mapping_list;

/* Replaces the list, in address order. False unless it is complete. */
bool mappings_read(mapping_list *list);

/* NULL if the address is in none. */
struct mapping *mappings_find(const mapping_list *list, uintptr_t address);

/* One line of /proc/PID/maps. */
struct mapping mapping_parse(const char *line);
const char *mapping_name(const char *line);

#endif
