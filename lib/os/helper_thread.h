/* Besom's own short-lived threads. They are cloned behind libc's back, so starting one needs no
 * malloc and no lock of libc's, and the program stays single-threaded as far as libc knows. They
 * block every signal, and must not use thread-local variables or errno. */
#ifndef BESOM_OS_HELPER_THREAD_H
#define BESOM_OS_HELPER_THREAD_H

#include "base/compiler.h"

#include <sys/types.h>

enum { HELPER_THREADS_MOST = 63 };

#define PRIVATE_STACK_BYTES (128 * KIB)

/* A stack that is not scanned, or NULL. Stack 0 is for collections; the helpers have the rest. */
void *private_stack_top(unsigned index);

/* Runs `work(index)` on helper `index`. False if that one is still running or cannot start.
 * One caller at a time, with all signals blocked, and never during world_stop. */
bool helper_thread_start(unsigned index, void (*work)(unsigned index));

/* Helpers keep off the processor of the thread that started them. The first says whether this is
 * such a thread and has moved since; the second follows it, under the same rules as starting. */
bool helper_threads_are_in_the_way(void);
void helper_threads_move_aside(void);

bool helper_thread_is_running(unsigned index);
bool helper_thread_has_id(pid_t thread);

/* Some may have ended. */
void helper_threads_visit(void (*visit)(unsigned thread, void *context), void *context);

/* Waits until the kernel has forgotten every helper. */
void helper_threads_join(void);

/* In a copy of the process, which has none. */
void helper_threads_forget(void);

/* Two more, which last, and which helper_threads_join leaves alone. They do have errno and Besom's
 * thread-local variables, so they may format text and collect. The first returns an id, or 0. */
enum lasting_thread { THREAD_LISTENER, THREAD_DEPUTY, LASTING_THREAD_COUNT };
pid_t lasting_thread_start(enum lasting_thread which, void (*work)(unsigned index));
void lasting_thread_join(enum lasting_thread which);

/* A helper's one variable of its own, which starts as zero; NULL on any other thread. */
uint32_t *helper_thread_word(void);

/* How many processors this thread may run on. */
unsigned processors_usable(void);

#endif
