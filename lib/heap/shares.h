/* A share is what one thread may hold of one class, in its cache and again in its runs. All shares
 * together stay near a budget, so that many busy threads cost little. Any thread may call these. */
#ifndef BESOM_HEAP_SHARES_H
#define BESOM_HEAP_SHARES_H

#include "base/compiler.h"

enum { SHARE_BYTES_MOST = 32768 };

size_t share_bytes(void);

void shares_add(size_t count);
void shares_remove(size_t count);

/* Adds them only if every share then stays whole. */
bool shares_add_if_spare(size_t count);

#endif
