/* Stopping one running thread with a signal.
 *
 * glibc reserves signal 33 for setuid, and lets no program block, catch or wait for it. Besom's
 * handler sits in front of glibc's, and tells the two uses apart by how the signal was sent. */
#ifndef BESOM_WORLD_STOP_SIGNAL_H
#define BESOM_WORLD_STOP_SIGNAL_H

#include "glibc/glibc.h"
#include "world/parking.h"

#include <sys/types.h>
#include <ucontext.h>

/* Where a thread answers. It lies in REGION_THREAD_LIST, which a late answer may touch any time. */
struct stop_request {
    /* The pause's number, which is odd, until the handler swaps in its context. */
    _Atomic uintptr_t answer;
};

/* Before the first request of each pause: glibc replaces the handler when it starts a thread. */
bool stop_signal_install(void);

/* Asks the thread to wait until that pause is over. Returns 0 or a negative error number. */
long stop_signal_send(struct stop_request *request, pid_t process, pid_t thread, uint32_t pause);

/* The same for parking.h. */
long stop_signal_send_parking(pid_t process, pid_t thread, struct parking *parking);

/* The stopped thread's registers, or NULL if it has not answered. */
const ucontext_t *stop_request_context(const struct stop_request *request);

/* A count of all answers, to read before looking at the requests. */
uint32_t stop_signal_answers(void);

/* Waits for `more` answers beyond that count, for at most `timeout`. May return early. */
void stop_signal_await(uint32_t count, uint32_t more, uint64_t timeout);

#endif
