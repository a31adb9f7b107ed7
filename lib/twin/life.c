#include "twin/life.h"

#include "arch/syscall.h"
#include "base/control_format.h"
#include "base/options.h"
#include "heap/thread_heap.h"
#include "mark/helpers.h"
#include "mark/marking.h"
#include "mark/retrace.h"
#include "mark/verify.h"
#include "os/cgroup.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/helper_thread.h"
#include "os/pagemap.h"
#include "roots/copy.h"
#include "twin/inheritance.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define LOOK_UP_EVERY (500 * MICROSECOND)
#define ROOT_PIECE_BYTES MIB
#define ROOM_CHECK_EVERY_MOST (20 * MILLISECOND)
/* Each page that the program writes is copied. No processor does that faster than this. */
#define COPIED_BYTES_PER_NANOSECOND 4

static struct {
    struct verdict *verdict;
    long program;
    unsigned processors;
    bool uses_them_all;
    uint64_t next_room_check;
} twin;

__attribute__((noreturn)) static void end(enum twin_stage stage)
{
    twin.verdict->stage = stage;
    for (;;)
        raw_syscall(SYS_exit_group, 0);
}

static void leave_last_words(const char *line, size_t length, bool is_last)
{
    if (!is_last)
        return;
    memcpy(twin.verdict->last_words, line, size_min(length, LAST_WORDS_BYTES - 1));
    end(TWIN_ABORTED);
}

/* The program waits for this. Outside its process group, no job control stops the twin, which would
 * raise SIGCHLD. */
static void come_apart(void)
{
    /* This limit, unlike 0, also stops a core from being piped to a program. */
    const struct rlimit no_core = { 1, 1 };
    raw_syscall(SYS_prlimit64, 0, RLIMIT_CORE, &no_core, NULL);
    raw_syscall(SYS_setpgid, 0, 0);
    if (raw_syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) != 0)
        end(TWIN_LACKED_FILES);
    if (!inheritance_give_up_files())
        end(TWIN_COULD_NOT_READ);
    twin.verdict->stage = TWIN_APART;
    raw_syscall(SYS_sched_yield);
}

/* If memory does run out, the kernel ends the twin first; and it never leaves a core file. */
static void become_expendable(void)
{
    static const char most[] = "1000";
    long file = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/oom_score_adj", O_WRONLY);
    raw_syscall(SYS_write, file, most, sizeof most - 1);
    raw_syscall(SYS_prctl, PR_SET_NAME, TWIN_NAME);
    descriptors_close_all();
    pagemap_open();
    raw_syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
}

static void check_room(void)
{
    size_t spare = size_excess(memory_room(), TWIN_ROOM_LEAST);
    if (!spare || raw_syscall(SYS_getppid) != twin.program)
        end(TWIN_LACKED_ROOM);
    twin.next_room_check =
        clock_now() +
        size_min(spare / COPIED_BYTES_PER_NANOSECOND / twin.processors, ROOM_CHECK_EVERY_MOST);
}

static void look_up(void)
{
    twin.verdict->marked_bytes = marking.marked_bytes;
    twin.verdict->signs_of_life++;
    if (clock_now() >= twin.next_room_check)
        check_room();
    if (twin.verdict->is_awaited && !twin.uses_them_all) {
        twin.uses_them_all = true;
        helpers_start(helpers_marker_count() - 1);
    }
}

static void drain(void)
{
    while (!marking_drain_within(LOOK_UP_EVERY))
        look_up();
}

static void mark_from(struct range range, enum root_access access, void *marker)
{
    for (; range.start < range.end; range.start += ROOT_PIECE_BYTES) {
        uintptr_t end = size_min(range.end, range.start + ROOT_PIECE_BYTES + OVERLAP_BYTES);
        marker_visit_root((struct range){ range.start, end }, access, marker);
        look_up();
    }
}

static void mark(struct marker *marker)
{
    markers_reset_after_fork();
    helper_threads_forget();
    work_reset_in_copy();
    thread_heaps_hold_slots();
    /* About a third of the cores mark, and the rest stay the program's. */
    helpers_start(helpers_marker_count() > 4 ? (helpers_marker_count() + 1) / 3 - 1 : 0);
    if (!root_memory_visit(ROOTS_ALL, mark_from, marker))
        marking.failed = true;
    drain();
    doubts_queue_settling(marker);
    drain();
    helpers_dismiss();
    if (root_copy_take_failure() || marking.failed)
        end(TWIN_COULD_NOT_READ);
}

void twin_live(struct verdict *verdict, struct marker *marker, long program)
{
    twin = (typeof(twin)){ .verdict = verdict, .program = program };
    message_writer = leave_last_words;
    come_apart();
    locks_free_after_fork();
    become_expendable();
    twin.processors = processors_usable();
    enum twin_stage stage = inheritance_check(verdict);
    if (stage != TWIN_APART)
        end(stage);
    mark(marker);
    verify_excuse_next(false);
    retrace_progress = &verdict->signs_of_life;
    if (options.verify)
        verify_marks();
    verdict_write();
    end(TWIN_DONE);
}
