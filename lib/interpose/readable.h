/* A system call given a bad address fails with EFAULT, so a wrapper must not crash on one. */
#ifndef BESOM_INTERPOSE_READABLE_H
#define BESOM_INTERPOSE_READABLE_H

#include "base/compiler.h"

/* False for everything once the sandbox has closed. Async-signal-safe, and needs no system call for
 * a page of the heap that it was asked about lately. */
bool memory_is_readable(const void *start, size_t size);

/* After the program has unmapped or protected anything. */
void readable_pages_forget(void);

#endif
