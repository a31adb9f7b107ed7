/* Files that Besom opens behind the program's back. */
#ifndef BESOM_OS_DESCRIPTOR_H
#define BESOM_OS_DESCRIPTOR_H

#include "base/compiler.h"

/* One that stays open, under a high number. The program may close it and reuse the number at any
 * time, so it remembers which file it was. Zeroed, it is closed. */
struct descriptor {
    int number;
    bool outlasts_fork; /* set before its first use */
    uint64_t device, inode;
    struct descriptor *older; /* in the list of all that have ever been open, so each is static */
};

/* Makes room for high numbers. That is instant with one thread, and takes milliseconds with more,
 * so it must not be left to a pause. */
void descriptors_prepare_at_start(void);
void descriptors_prepare(void);

/* Takes over an open descriptor, or a negative error number. False if it cannot. */
bool descriptor_adopt(struct descriptor *descriptor, long number);

/* Whether it is still the same file. If not, it is forgotten. */
bool descriptor_is_open(struct descriptor *descriptor);
void descriptor_close(struct descriptor *descriptor);

/* In the child of a fork, to which they would speak of the parent. */
void descriptors_close_all(void);

#endif
