/* The heap errors that this process has made, which its snapshots list. Their stacks are sites. */
#ifndef BESOM_LEAKS_HEAP_ERRORS_H
#define BESOM_LEAKS_HEAP_ERRORS_H

#include "base/snapshot_format.h"

typedef void heap_error_visitor(const struct snapshot_heap_error *error, void *context);

/* Counts one. Any thread may call it. */
void heap_errors_add(struct snapshot_heap_error error);

bool heap_errors_exist(void);

/* The oldest comes first, since it may have caused the rest. */
void heap_errors_visit(heap_error_visitor *visit, void *context);

/* The second visits those that it has not visited before. */
bool heap_errors_have_news(void);
void heap_errors_take_news(heap_error_visitor *visit, void *context);

#endif
