/* A collection cannot be run backwards. So to undo a command, or to continue from a file, the lab
 * builds anew the heap that the recording ends with. */
#ifndef HEAP_LAB_RESTORING_H
#define HEAP_LAB_RESTORING_H

/* It adds nothing to the recording. */
void restore_heap(void);

#endif
