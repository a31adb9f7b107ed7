/* What Besom knows of glibc beyond its manual, apart from threads and the loader's tables. */
#ifndef BESOM_GLIBC_GLIBC_H
#define BESOM_GLIBC_GLIBC_H

#include "base/compiler.h"

#include <pthread.h>
#include <sys/single_threaded.h>

/* It lets no program block, catch or wait for these two. The handler of the first unwinds, and runs
 * nothing of the program's. The second is for setuid, and Besom stops threads with it too. */
enum { CANCEL_SIGNAL = 32, STOP_SIGNAL = 33 };

/* Its lock on its list of streams. */
void glibc_streams_lock(void) __asm__("_IO_list_lock");
void glibc_streams_unlock(void) __asm__("_IO_list_unlock");
void glibc_streams_reset_lock(void) __asm__("_IO_list_resetlock");

/* The end of the brk heap, or 0 if the program has never asked for it. */
extern uintptr_t glibc_break __asm__("__curbrk");

/* Whether it has never started a thread. */
static inline bool glibc_is_single_threaded(void)
{
    return __libc_single_threaded;
}

bool glibc_is_at_least(const char *version);

/* Locking a robust mutex relinks a list, and one with a priority ceiling allocates. */
bool glibc_mutex_is_plain(const pthread_mutex_t *mutex);

/* Has stdio make its reads and writes through these, which are given its own in return. */
typedef long stream_method(long stream, long buffer, long size);
void glibc_replace_stream_methods(stream_method *read, stream_method *write,
                                  stream_method *_Atomic originals[2]);

struct code_object {
    uintptr_t start, end;
    const struct link_map *map;
    const uint8_t *index; /* .eh_frame_hdr */
};

/* The loaded object that holds the address; all zero if none does. It takes no lock. */
struct code_object glibc_find_object(uintptr_t address);
struct code_object glibc_itself(void);
struct code_object glibc_loader(void);

/* Whether these pages are a loaded object's. It takes no lock either. */
bool glibc_has_loaded(struct range pages);

/* Empty if Besom is part of the main program. */
struct range glibc_own_library(void);

#endif
