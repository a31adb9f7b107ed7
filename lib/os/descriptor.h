/* Files that Besom opens behind the program's back. */
#ifndef BESOM_OS_DESCRIPTOR_H
#define BESOM_OS_DESCRIPTOR_H

#include "base/compiler.h"

/* One that stays open, under a high number. The program may close it and reuse the number at any
 * time, so it remembers which file it was. Zeroed, it is closed. */
struct descriptor {
    int number;
    uint64_t device, inode;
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

/* Calls `visit` with each line of a file, ended by a zero and cut to a few KiB. False if the file
 * could not be read whole. It needs 16 KiB of stack. */
bool file_visit_lines(const char *path, void (*visit)(char *line, void *context), void *context);
bool descriptor_visit_lines(long file, void (*visit)(char *line, void *context), void *context);

#endif
