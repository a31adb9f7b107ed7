/* What the files of the libgc layer share. The layer is a library of its own, and reaches Besom
 * only through besom.h and the bridge. */
#ifndef BESOM_LIBGC_LAYER_H
#define BESOM_LIBGC_LAYER_H

#include "api/libgc_bridge.h"
#include "libgc/exports.h"

#define bridge besom_private_libgc_v1

/* Every call that may collect lies between these two, so that it waits for a thread that holds the
 * allocation lock. Pass the first one's result to the second. */
bool allocation_lock_enter(void);
void allocation_lock_leave(bool entered);
bool allocation_lock_is_mine(void);
void allocation_lock_handle_forks(void);

/* Does what collections have left for the program's threads: counts, warnings and finalizers. */
void collection_follow_up(void);

/* Runs the finalizers that are due, or tells the notifier of them. */
void finalizers_attend(void);

void start_if_needed(void);

/* Starts the counts afresh if a collection has ended since the last call. */
void statistics_catch_up(void);
void statistics_note_free(size_t size);

/* Gives the warning hook a format with one conversion, for an address or a size. */
void warn_program(const char *format, uintptr_t argument);

/* Ends the process, with their names, if it needs functions of libgc that are not here. */
void clients_refuse_missing(void);

/* Whether anything in the process was linked with libgc. */
bool clients_exist(void);

#endif
