/* glibc's descriptors of all threads, ended ones included. They are found by how they look,
 * anywhere in memory, so nothing may be reclaimed on their word. */
#ifndef BESOM_LEAKS_THREAD_DESCRIPTORS_H
#define BESOM_LEAKS_THREAD_DESCRIPTORS_H

#include "glibc/thread.h"
#include "os/vector.h"

typedef VECTOR(struct glibc_thread) descriptor_list;

/* Between root_memory_open and root_memory_close. False if there is no memory. */
bool thread_descriptors_find(descriptor_list *list);

#endif
