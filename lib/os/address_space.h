/* How far addresses go, which on AArch64 depends on how the kernel was built. Async-signal-safe. */
#ifndef BESOM_OS_ADDRESS_SPACE_H
#define BESOM_OS_ADDRESS_SPACE_H

#include "base/compiler.h"

/* Whether the page below that address could be mapped. */
bool address_space_reaches(uintptr_t end);

/* Past the last page that a program can have. */
uintptr_t address_space_end(void);

#endif
