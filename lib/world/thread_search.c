#include "world/thread_search.h"

#include "arch/syscall.h"
#include "os/helper_thread.h"
#include "world/tasks.h"
#include "world/thread_state.h"

enum { IDS_PER_STEP = 512, ID_LIMIT = 1 << 22 };

/* Ids count up, and start again at a limit that is often far below the kernel's own. */
enum start { FROM_NEWEST, FROM_PROCESS, FROM_LOWEST, START_COUNT };

static unsigned cursors[START_COUNT];

struct search {
    thread_visitor *visit;
    void *context;
    pid_t process;
    unsigned newest;
};

static struct search begin(thread_visitor *visit, void *context)
{
    unsigned caller = (unsigned)raw_syscall(SYS_gettid);
    visit(caller, context);
    return (struct search){ visit, context, (pid_t)raw_syscall(SYS_getpid), caller };
}

static void try_id(unsigned thread, void *context)
{
    struct search *search = context;
    if (!task_exists(search->process, (pid_t)thread))
        return;
    search->newest = (unsigned)size_max(search->newest, thread);
    search->visit(thread, search->context);
}

void thread_search_known(thread_visitor *visit, void *context)
{
    struct search search = begin(visit, context);
    try_id((unsigned)search.process, &search);
    thread_states_visit_owners(try_id, &search);
    helper_threads_visit(try_id, &search);
    cursors[FROM_NEWEST] = (unsigned)size_excess(search.newest, IDS_PER_STEP / 2);
    cursors[FROM_PROCESS] = (unsigned)search.process;
    cursors[FROM_LOWEST] = 0;
}

void thread_search_further(thread_visitor *visit, void *context)
{
    struct search search = begin(visit, context);
    for (int start = 0; start < START_COUNT; start++)
        for (int step = 0; step < IDS_PER_STEP; step++)
            try_id(cursors[start] = cursors[start] % ID_LIMIT + 1, &search);
}
