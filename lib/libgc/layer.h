/* What the files of the libgc layer share. The layer is a library of its own, and reaches Besom
 * only through besom.h and the bridge. */
#ifndef BESOM_LIBGC_LAYER_H
#define BESOM_LIBGC_LAYER_H

#include "api/libgc_bridge.h"
#include "libgc/exports.h"

#define bridge besom_private_libgc_v3

/* Waits for a thread that holds the allocation lock, if the program has any use for
 * that. Pass the first one's result to the second. */
bool allocation_lock_enter(void);
void allocation_lock_leave(bool entered);
/* The same, but it takes the lock even if the program has never asked for it. */
bool allocation_lock_insist(void);
bool allocation_lock_is_mine(void);
void allocation_lock_handle_forks(void);

/* What this thread is doing in the layer, which decides whether it may collect. */
enum errand { ERRAND_NONE, ERRAND_ALLOCATION, ERRAND_REQUEST, ERRAND_DEMAND };

struct errand_state {
    enum errand outer;
    bool entered;
};

/* Every call that may collect lies between these two, which hold the allocation lock if need be. */
struct errand_state errand_begin(enum errand errand);
void errand_end(struct errand_state state);

/* From now on the program's own code runs inside collections. */
void events_involve_program(void);
bool events_program_is_involved(void);

/* Whether this thread is in a pause, where it must take none of Besom's locks. */
bool events_are_in_pause(void);
void events_attach(void);

/* Does what collections have left for the program's threads: counts, warnings and finalizers. */
void collection_follow_up(void);

/* Runs the finalizers that are due, or tells the notifier of them. */
void finalizers_attend(void);

/* Runs the disclaim procedures that are due. */
void disclaimers_attend(void);

void start_if_needed(void);
void environment_obey(void);

/* Whether the program has a hook that a collection calls. */
bool settings_have_hooks(void);

/* Whether an object of that size fits the program's limit, after a collection if need be. */
bool allocation_make_room(size_t size);
size_t allocation_limit(void);
size_t allocation_spare_bytes(void);

/* Makes a new object executable, with those that the thread will allocate after it in line. */
void executable_prepare(void *object);

/* In each pause, before the roots are read. */
void internals_drop_atomic_lists(void);

/* Passes on any change to how the program wants its heap to grow. The second is the size that it
 * has asked for, and the third raises that. */
void pace_catch_up(void);
size_t pace_least_heap(void);
void pace_want_heap(size_t size);

/* Before each collection. */
void toggles_ask(void);
void marks_forget_overrides(void);

/* In the pause: notes the objects that are about to be reclaimed. The second reports them. */
void leaks_note(void);
void leaks_report(void);

/* Where a debugging object was allocated. */
struct origin {
    const char *file; /* NULL if it is not one */
    int line;
    size_t size;
};

struct origin debug_origin_of(const struct block_facts *object);
void debug_check_heap(void);

/* The registered threads. The second needs the allocation lock, and passes over the caller. */
void members_start(void);
void members_announce(int event);
void members_reset_after_fork(void);

/* Those of the environment's settings that libgc has no call for. */
extern struct wishes {
    bool prints_statistics, dumps_regularly, aborts_on_leak;
} wishes;

/* Tells the program's abort hook, and aborts. */
__attribute__((noreturn, format(printf, 1, 2))) void abort_program(const char *format, ...);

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
