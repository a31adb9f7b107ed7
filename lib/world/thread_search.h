/* Finding the process's threads where /proc cannot list them: in a jail, or with no descriptor
 * free. Most have made themselves known. The rest are found by asking the kernel about one id after
 * another. One caller at a time. */
#ifndef BESOM_WORLD_THREAD_SEARCH_H
#define BESOM_WORLD_THREAD_SEARCH_H

#include "base/compiler.h"

typedef void thread_visitor(unsigned thread, void *context);

/* Visits the caller and the known threads, and sets the search back to the likeliest ids. */
void thread_search_known(thread_visitor *visit, void *context);

/* Visits the caller, and those among the next few thousand ids. */
void thread_search_further(thread_visitor *visit, void *context);

#endif
