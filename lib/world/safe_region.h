/* Safe regions: stretches in which a thread counts as stopped without being signalled.
 *
 * A signal would make poll fail with EINTR and cut a write short. So a thread spills its registers
 * before such a call and says so; the collector leaves it alone; and if the call returns during a
 * pause, the thread waits. This is sound only while nothing in a region runs the program's code,
 * allocates, moves a pointer or unmaps memory. */
#ifndef BESOM_WORLD_SAFE_REGION_H
#define BESOM_WORLD_SAFE_REGION_H

#include "base/compiler.h"

enum { CALL_WORDS = 7 };

/* Any function whose arguments and result are integers or pointers can be called as one of
 * these. */
typedef long word_function(long, long, long, long, long, long, long);

struct word_call {
    word_function *function;
    long words[CALL_WORDS];
};

static inline long word_call_make(const struct word_call *call)
{
    const long *words = call->words;
    return call->function(words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
}

/* Makes the call in a safe region. Cancellation may unwind through it. */
long safe_region_call(const struct word_call *call);

/* Makes a call of the exec family. A stop signal sent meanwhile would stay pending, and kill the
 * new program; so the collector sends none, and waits for the call to fail. */
long safe_region_exec(const struct word_call *call);

/* Around a signal handler: leaves the region that the thread may be in, waiting out any pause, and
 * returns what safe_region_resume needs to put it back; 0 if there is nothing to put back. */
uintptr_t safe_region_suspend(void);
void safe_region_resume(uintptr_t activity);

#endif
