/* What Besom must hear of before the program changes the process under it. The interposed
 * libc calls report here. None changes errno, and each does nothing in a vfork child.
 *
 * A signal handler may make any of those calls while its thread is inside malloc. So none of these
 * takes a lock of the heap's, or waits without end for a thread that may want one. */
#ifndef BESOM_PROCESS_HOOKS_H
#define BESOM_PROCESS_HOOKS_H

#include "base/compiler.h"

/* These pages may stop being ordinary memory: mprotect, guard regions, MADV_DONTFORK, a fixed mmap
 * or munmap. Cheap when they lie outside the heap. */
void process_before_page_change(const void *start, size_t size);

/* A call is about to make a mapping, or may split one. */
void process_before_new_mapping(void);

/* Whether pages are being tracked in this very process. */
bool process_tracks_pages(void);

/* Reserved address space is about to count: RLIMIT_AS, RLIMIT_DATA or mlockall. */
void process_before_address_limit(void);

/* The process is about to change its credentials, namespaces, root or system call filter. Until
 * the matching call after it, no helper thread or twin exists. */
void process_before_confinement(void);
void process_after_confinement(void);

/* Around a call after which /proc may be out of reach. */
void process_before_jail(void);
void process_after_jail(void);

/* A seccomp filter is about to take these abilities away: see sandbox.h. */
void process_before_filter(unsigned threats);

/* The program is about to start a thread or a process. */
void process_before_task(void);
void process_before_thread(void);

/* The process is about to exit, or replace its program; or has failed to. Pass on the result. */
bool process_before_leaving(void);
void process_after_staying(bool was_noted);

/* The program is about to wait with __WALL or __WCLONE, and so would see a twin. */
void process_before_wait_for_clones(void);

/* Page tracking would from now on miss writes, or be in the program's way. */
void process_stop_tracking(const char *reason);

/* The program is about to have a userfaultfd; or has just set up an io_uring. */
void process_before_own_faults(void);
void process_note_ring(void);

/* A thread has come back from sleeping, or from waiting for input. */
void process_after_wait(void);

/* A collection could get the process killed from now on. `reason` is printed once, if one is
 * due. */
void process_forbid_collection(const char *reason);

#endif
