/* The pointers in epoll registrations.
 *
 * Each is recorded under the numbers of its two descriptors. But the kernel keeps a registration
 * until the last duplicate of the file is closed, so when a number comes back in a new one, the old
 * one may or may not be gone. Its pointer is then kept as doubtful, and once enough have gathered,
 * all doubts are settled at once by reading what /proc says each epoll instance holds. */
#ifndef BESOM_ROOTS_KERNEL_HELD_EPOLL_H
#define BESOM_ROOTS_KERNEL_HELD_EPOLL_H

#include "base/compiler.h"

/* Lives on the caller's stack during epoll_ctl, where it keeps both pointers alive. */
struct epoll_change {
    int instance, target; /* descriptors */
    bool adds;
    uintptr_t value;    /* 0 to delete */
    uintptr_t previous; /* filled in by kernel_held_epoll_begin */
};

/* Comes before the system call, because its event can at once make another thread change the same
 * registration, and the records must change in the same order. False without memory. */
bool kernel_held_epoll_begin(struct epoll_change *change);

/* If the call failed. False without memory. */
bool kernel_held_epoll_undo(const struct epoll_change *change);

#endif
