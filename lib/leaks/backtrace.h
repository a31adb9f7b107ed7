/* Finding the site of an allocation, with libunwind. */
#ifndef BESOM_LEAKS_BACKTRACE_H
#define BESOM_LEAKS_BACKTRACE_H

#include "base/snapshot_format.h"

/* Before the rest. It allocates nothing. */
void backtrace_init(void);

/* Loads libunwind, unless that has been tried. It allocates. */
void backtrace_load(void);

/* It could not be loaded, so stacks stop at signal handlers and unusual frames. */
bool backtrace_lacks_libunwind(void);

/* The number of the site of the call that left that spill; or 0, or SITE_OWN.
 * It may allocate, and keeps errno. */
uint32_t backtrace_site(enum snapshot_allocator allocator, uintptr_t spill);

/* From now on a stack has at most so many of its innermost frames, up to SNAPSHOT_FRAMES_MOST. */
void backtrace_keep_frames(unsigned most);

/* This thread is inside libunwind, or loading it: what it allocates is not the program's. */
extern THREAD_LOCAL bool backtrace_is_busy __attribute__((visibility("hidden")));

/* The dynamic loader's code. */
extern struct range backtrace_loader;

/* Between these two no thread is in libunwind, which takes a lock of the loader's that the child of
 * a fork would find held for ever. */
void backtrace_before_fork(void);
void backtrace_after_fork(bool is_child);

#endif
