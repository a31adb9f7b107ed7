/* Besom's own output, which must never hurt the program: it raises no SIGPIPE, SIGXFSZ or SIGTTOU,
 * and gives up on a reader that has stalled. */
#ifndef BESOM_OS_QUIET_WRITE_H
#define BESOM_OS_QUIET_WRITE_H

#include "base/compiler.h"

/* Writes it all, and returns 0 or a negative error number. Async-signal-safe. */
long quiet_write(int descriptor, const void *bytes, size_t size);

/* As early as can be: sends messages this way, and notes which file standard error is. */
void quiet_write_init(void);

/* Before a filter that may forbid looking at standard error again. */
void quiet_write_prepare_for_filter(void);

#endif
