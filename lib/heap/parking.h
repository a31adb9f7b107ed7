/* The heaps of ended threads, kept for the next ones, which then start with full runs and caches.
 * A parked heap has no owner, and a pause holds its slots like any other's. */
#ifndef BESOM_HEAP_PARKING_H
#define BESOM_HEAP_PARKING_H

#include "heap/thread_heap.h"

/* A parked heap or a new one. NULL if there is no memory. */
struct thread_heap *parking_obtain(pid_t owner);

/* As its owner ends. It is emptied if it holds much, and destroyed if enough others wait. */
void parking_leave(struct thread_heap *local);

void parking_clear(void);

/* What the parked heaps count for in heap.in_use. */
size_t parking_bytes(void);

#endif
