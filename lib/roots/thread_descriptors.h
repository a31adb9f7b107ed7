/* glibc's descriptors of threads, ended ones included. They are found by how they look, since their
 * layout is private, so nothing may be reclaimed on their word. */
#ifndef BESOM_ROOTS_THREAD_DESCRIPTORS_H
#define BESOM_ROOTS_THREAD_DESCRIPTORS_H

#include "os/vector.h"

#include <sys/types.h>

struct thread_descriptor {
    struct range range;
    struct range tls_table; /* the word that points to it */
    uintptr_t stack_start;  /* the stack ends at the descriptor; 0 if it is elsewhere */
    pid_t thread;           /* 0 or less once it has ended */
    bool is_released;       /* ended, and joined or detached: nobody will ask for its result */
    bool is_first;          /* of the thread that the program started with */
};

typedef VECTOR(struct thread_descriptor) descriptor_list;

/* At start-up, on the first thread: learns how one looks. */
void thread_descriptors_init(void);

/* Between root_memory_open and root_memory_close. False if there is no memory. */
bool thread_descriptors_find(descriptor_list *list);

/* Where the first thread's frames end, and the program's arguments begin. */
uintptr_t thread_first_frame_end(void);

#endif
