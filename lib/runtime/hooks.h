/* What the runtime must hear of before the program changes the process under it. The interposed
 * libc calls report here. None changes errno, and each does nothing in a vfork child. */
#ifndef BESOM_RUNTIME_HOOKS_H
#define BESOM_RUNTIME_HOOKS_H

#include "base/compiler.h"

/* These pages may stop being ordinary memory: mprotect, guard regions, MADV_DONTFORK, a fixed mmap
 * or munmap. Cheap, and async-signal-safe, when they lie outside the heap. */
void runtime_before_page_change(const void *start, size_t size);

/* Reserved address space is about to count: RLIMIT_AS, RLIMIT_DATA or mlockall. */
void runtime_before_address_limit(void);

/* The process is about to change its credentials, namespaces, root or system call filter. Until
 * the matching call after it, no helper thread exists and no collection starts. */
void runtime_before_confinement(void);
void runtime_after_confinement(void);

/* The kernel may from now on write to memory without the page tables showing it. */
void runtime_before_untracked_writes(void);

/* A collection could get the process killed from now on. `reason` is printed once, if one is
 * due. */
void runtime_forbid_collection(const char *reason);

#endif
