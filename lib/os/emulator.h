/* qemu-user, which runs a program of another architecture inside a process of its own.
 *
 * Most of /proc then describes the emulator, which has a thread of its own too. It keeps a record
 * for each page that is even reserved, and it may report success for advice that it ignores. */
#ifndef BESOM_OS_EMULATOR_H
#define BESOM_OS_EMULATOR_H

#include "base/compiler.h"

/* Async-signal-safe, as are the others. */
bool emulator_is_present(void);

/* In a pause: whether /proc/self/maps may be opened. */
bool emulator_can_list_mappings(void);

/* Whether mincore counts in the program's pages, and not in the emulator's. */
bool emulator_shares_page_size(void);

#endif
