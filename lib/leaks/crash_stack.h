/* A signal stack for the main thread, so that it can report after it has overflowed its own. */
#ifndef BESOM_LEAKS_CRASH_STACK_H
#define BESOM_LEAKS_CRASH_STACK_H

#include "base/compiler.h"

/* Once, after SIGSEGV has its handler. A thread that has a signal stack keeps that. */
void crash_stack_install(void);

/* Empty if there is none. */
struct range crash_stack_range(void);

#endif
