/* Pointers that the program has handed to the kernel, which may hold the only copy. */
#ifndef BESOM_ROOTS_KERNEL_HELD_H
#define BESOM_ROOTS_KERNEL_HELD_H

#include "os/sandbox.h"

/* In a pause: visits memory that holds every such pointer as an aligned word. */
void kernel_held_visit(range_visitor *visit, void *context);

/* What follows is for the interposed calls. It is async-signal-safe, takes the lock itself, and
 * ignores values that do not point into the heap. A false result means that there was no memory
 * to record a pointer, so that no collection is safe any more. */

/* Who has the pointer. Getting it back from one holder says nothing about another. */
enum holder {
    HOLDER_PIPE,
    HOLDER_SOCKET,
    HOLDER_QUEUE,
    HOLDER_SIGNAL_OR_EVENT, /* one holder, because a signalfd looks just like an eventfd */
    HOLDER_UNKNOWN,         /* never gives anything back */
    HOLDER_TIMER,
    HOLDER_EPOLL,
    HOLDER_EPOLL_DOUBTFUL, /* see kernel_held_epoll.h */
    HOLDER_COUNT
};

/* True if the value, less any tag in its top bits, points into the heap. */
bool kernel_held_is_pointer(uintptr_t value);

/* A bit for each holder that has anything. Read without the lock. */
extern _Atomic unsigned kernel_held_summary __attribute__((visibility("hidden")));

/* `holders` has a bit for each. */
static inline bool kernel_held_any_of(unsigned holders)
{
    return kernel_held_summary & holders && sandbox_is_open();
}

static inline bool kernel_held_any(enum holder holder)
{
    return kernel_held_any_of(1U << holder);
}

/* Copies of a value are counted. */
bool kernel_held_add(enum holder holder, uintptr_t value);
void kernel_held_remove(enum holder holder, uintptr_t value);

/* The first untagged heap pointer, at any offset, that lies wholly in the bytes; or NULL. */
const char *kernel_held_find_pointer(const char *start, const char *end);

/* Add and remove every such pointer. */
bool kernel_held_add_all(enum holder holder, const char *start, const char *end);
void kernel_held_remove_all(enum holder holder, const char *start, const char *end);

/* For holders with one value for each name: stores `*value`, and replaces it with the one
 * before. */
bool kernel_held_exchange(enum holder holder, uint64_t name, uintptr_t *value);

#endif
