/* The process's memory mappings, as the kernel lists them. */
#ifndef BESOM_OS_MAPPINGS_H
#define BESOM_OS_MAPPINGS_H

#include "os/vector.h"

enum __attribute__((packed)) mapping_type {
    MAPPING_ANONYMOUS, /* private */
    MAPPING_PRIVATE_FILE,
    MAPPING_SHARED_MEMORY,
    MAPPING_SHARED_FILE,
    MAPPING_UNKNOWN, /* one or more of any type and protection, found without /proc */
    MAPPING_RING,    /* io_uring's queues */
    MAPPING_SPECIAL, /* a device, or the kernel's own: reading it may have effects */
};

/* Whether a userfaultfd of the program's supplies its pages. */
enum __attribute__((packed)) service {
    SERVED_NOT,
    SERVED_IF_MISSING, /* a page that is not in memory has no contents yet */
    SERVED_UNTOLD,     /* even one with contents may have to be waited for */
};

struct mapping {
    struct range range;
    uint8_t protection; /* PROT_READ and so on */
    enum mapping_type type;
    enum service service;
    bool can_be_opened; /* it is a file, which a descriptor may write to */
    bool is_pristine;   /* known to have no private page */
    bool is_wiped_by_fork;
    struct range dead; /* for the list's user; empty at first */
};

typedef VECTOR(struct mapping) mapping_list;

/* Replaces the list, in address order. False unless it is complete. For the details, which are
 * `service` and the two flags, the kernel walks over every page. */
bool mappings_read(mapping_list *list, bool with_details);

/* NULL if the address is in none. */
struct mapping *mappings_find(const mapping_list *list, uintptr_t address);

/* One line of /proc/PID/maps. */
struct mapping mapping_parse(const char *line);
const char *mapping_name(const char *line);

#endif
