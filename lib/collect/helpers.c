#include "collect/helpers.h"

#include "base/options.h"
#include "collect/marker.h"
#include "os/clock.h"
#include "os/event_log.h"
#include "os/helper_thread.h"

#include <valgrind/valgrind.h>

/* A program that stops allocating leaves its collection unfinished, so helpers do not wait long. */
#define IDLE_TIME_MOST (20 * MILLISECOND)
#define LOOK_UP_EVERY MILLISECOND

static struct marker *markers[HELPER_THREADS_MOST];
static atomic_bool dismissed;
static unsigned started; /* none from here up has ever run */

unsigned helpers_marker_count(void)
{
    /* Valgrind runs one thread at a time. */
    if (RUNNING_ON_VALGRIND)
        return 1;
    return (unsigned)size_min(options.markers ? options.markers : processors_usable(),
                              HELPER_THREADS_MOST + 1);
}

static void help(unsigned index)
{
    uint64_t now = clock_now();
    for (uint64_t last_work = now; !dismissed && now - last_work < IDLE_TIME_MOST;
         now = clock_now()) {
        if (!work_await(now + LOOK_UP_EVERY, false))
            continue;
        uint64_t start = clock_now();
        marker_drain(markers[index], NO_DEADLINE);
        last_work = marking.concurrent ? event_log("concurrent", "mark", start) : clock_now();
        marking.helper_time += last_work - start;
    }
}

void helpers_start(unsigned count)
{
    dismissed = false;
    for (unsigned index = 0; index < count; index++) {
        if (!markers[index])
            markers[index] = marker_create();
        if (!markers[index] || helper_thread_is_running(index))
            continue;
        /* A fork may have caught it with work in hand. */
        markers[index]->top = markers[index]->stack;
        markers[index]->busy = false;
        if (helper_thread_start(index, help))
            started = (unsigned)size_max(started, index + 1);
    }
}

bool helpers_are_running(void)
{
    for (unsigned index = 0; index < started; index++)
        if (helper_thread_is_running(index))
            return true;
    return false;
}

void helpers_dismiss(void)
{
    dismissed = true;
}

void helpers_stop(void)
{
    helpers_dismiss();
    work_recall();
    helper_threads_join();
    work_end_recall();
}
