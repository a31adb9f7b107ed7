/* A snapshot that arrives in parts, and waits for the run to end. */
#ifndef BESOM_COMMAND_LEAK_PARCEL_H
#define BESOM_COMMAND_LEAK_PARCEL_H

#include "support/files.h"

#include <stdint.h>

struct parcel {
    uint64_t serial;
    struct file_contents contents; /* without its bytes while they are in `path` */
    size_t room;
    char *path; /* or NULL */
};

struct parcels {
    struct parcel *items;
    size_t count;
};

void parcels_extend(struct parcels *arriving, uint64_t serial, const char *bytes, size_t size);

/* Takes it out of the list. Once many bytes are waiting, the rest wait in temporary files. */
struct parcel parcels_finish(struct parcels *arriving, uint64_t serial);

/* The bytes stay the parcel's. */
struct file_contents parcel_open(struct parcel *parcel);

void parcel_free(struct parcel *parcel);
void parcels_free(struct parcels *parcels);

#endif
