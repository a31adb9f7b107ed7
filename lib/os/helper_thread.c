#include "os/helper_thread.h"

#include "arch/processor.h"
#include "os/metadata.h"
#include "os/region.h"
#include "os/sandbox.h"
#include "os/signal_mask.h"

#include <errno.h>
#include <locale.h>
#include <sched.h>
#include <string.h>

/* Beyond the two thread-local variables that are measured, and for libc's descriptor. */
#define THREAD_LOCAL_MARGIN (16 * KIB)

/* From the control block up to the thread pointer. Where thread-local variables follow that, libc's
 * descriptor comes just before it, and the block must be clear of both. */
#define CONTROL_DISTANCE (THREAD_LOCALS_FOLLOW_DESCRIPTOR ? 8 * KIB : 0)

/* What a helper's thread pointer leads to, at the top of its stack. Code that the compiler adds,
 * such as the stack protector, reads the first few words. */
struct control_block {
    void *self;
    void *unused_first, *self_for_libc;
    void *unused[28];
    void (*work)(unsigned index);
    uintptr_t index;
    uintptr_t word;
};

PER_PROCESS static struct helper {
    pid_t running; /* its id; the kernel sets this, and clears it when the stack is free again */
    pid_t last;    /* its id, until it has been joined */
} helpers[HELPER_THREADS_MOST + LASTING_THREAD_COUNT];

/* One past the processor that this thread last kept helpers off, or 0. */
static THREAD_LOCAL int avoided_processor;

void *private_stack_top(unsigned index)
{
    size_t end = (index + 1) * PRIVATE_STACK_BYTES;
    return region_commit(REGION_STACKS, end) ? (char *)region_start(REGION_STACKS) + end : NULL;
}

static int helper_main(void *argument)
{
    const struct control_block *control = argument;
    if (!helper_thread_word())
        uselocale(LC_GLOBAL_LOCALE);
    control->work((unsigned)control->index);
    return 0;
}

/* The kernel may start a thread on its creator's processor, which would stall for a time slice. */
static void move_off_this_processor(pid_t thread)
{
    if (!sandbox_allows(ABLE_TO_PLACE_HELPERS) || !sandbox_allows(ABLE_TO_ASK_SYSTEM))
        return;
    cpu_set_t set;
    int processor = sched_getcpu();
    avoided_processor = processor + 1;
    CPU_ZERO(&set);
    if (processor < 0 || raw_syscall(SYS_sched_getaffinity, 0, sizeof set, &set) <= 0 ||
        CPU_COUNT(&set) < 2)
        return;
    CPU_CLR((size_t)processor, &set);
    raw_syscall(SYS_sched_setaffinity, thread, sizeof set, &set);
}

/* `control` is NULL for one at the top of the stack. */
static pid_t start(unsigned index, void (*work)(unsigned index), struct control_block *control)
{
    const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                      CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    struct helper *helper = &helpers[index];
    struct control_block *top = private_stack_top(1 + index);
    if (!top || helper_thread_is_running(index) || !sandbox_allows(ABLE_TO_START_HELPERS) ||
        !sandbox_allows(ABLE_TO_STOP_THREADS))
        return 0;
    top--;
    control = control ? control : top;
    *control = (struct control_block){
        .self = control, .self_for_libc = control, .work = work, .index = index
    };
    int saved_errno = errno;
    uint64_t mask = signal_mask_block(ALL_SIGNALS);
    int thread = clone(helper_main, top, flags, control, &helper->running,
                       (char *)control + CONTROL_DISTANCE, &helper->running);
    signal_mask_restore(mask);
    errno = saved_errno;
    return thread > 0 ? helper->last = thread : 0;
}

bool helper_thread_start(unsigned index, void (*work)(unsigned index))
{
    pid_t thread = start(index, work, NULL);
    if (thread)
        move_off_this_processor(thread);
    return thread;
}

bool helper_threads_are_in_the_way(void)
{
    return avoided_processor && avoided_processor != sched_getcpu() + 1;
}

void helper_threads_move_aside(void)
{
    avoided_processor = 0;
    for (unsigned index = 0; index < HELPER_THREADS_MOST; index++) {
        pid_t thread = LOAD_RELAXED(helpers[index].running);
        if (thread)
            move_off_this_processor(thread);
    }
}

static size_t distance_from_thread_pointer(const void *variable)
{
    uintptr_t pointer = (uintptr_t)__builtin_thread_pointer();
    return size_max(pointer, (uintptr_t)variable) - size_min(pointer, (uintptr_t)variable);
}

/* The variables of libc and Besom lie at fixed distances from the thread pointer. All that these
 * threads use may start as zero, but for the locale, which helper_main sets. */
static struct control_block *create_control_with_variables(void)
{
    size_t reach = size_max(distance_from_thread_pointer(&errno),
                            distance_from_thread_pointer(&avoided_processor));
    reach = align_up(reach + THREAD_LOCAL_MARGIN, PAGE_BYTES);
    char *memory = metadata_allocate(2 * reach);
    return memory ? (void *)(memory + reach - CONTROL_DISTANCE) : NULL;
}

pid_t lasting_thread_start(enum lasting_thread which, void (*work)(unsigned index))
{
    static struct control_block *controls[LASTING_THREAD_COUNT];
    if (!controls[which])
        controls[which] = create_control_with_variables();
    return controls[which] ? start(HELPER_THREADS_MOST + which, work, controls[which]) : 0;
}

uint32_t *helper_thread_word(void)
{
    struct control_block *control = (void *)((char *)__builtin_thread_pointer() - CONTROL_DISTANCE);
    return range_contains(region_committed(REGION_STACKS), (uintptr_t)control)
               ? (uint32_t *)&control->word
               : NULL;
}

bool helper_thread_is_running(unsigned index)
{
    return __atomic_load_n(&helpers[index].running, __ATOMIC_ACQUIRE);
}

void helper_threads_visit(void (*visit)(unsigned thread, void *context), void *context)
{
    for (unsigned index = 0; index < COUNT_OF(helpers); index++)
        if (LOAD_RELAXED(helpers[index].last))
            visit((unsigned)LOAD_RELAXED(helpers[index].last), context);
}

bool helper_thread_has_id(pid_t thread)
{
    for (unsigned index = 0; index < COUNT_OF(helpers); index++)
        if (LOAD_RELAXED(helpers[index].running) == thread)
            return true;
    return false;
}

static void join(unsigned index, long process)
{
    /* An ended thread lingers for a moment. The bound is for an id that has since been reused. */
    enum { LINGERING_YIELDS = 10000 };
    while (helper_thread_is_running(index))
        raw_syscall(SYS_sched_yield);
    for (int i = 0; i < LINGERING_YIELDS && helpers[index].last &&
                    raw_syscall(SYS_tgkill, process, helpers[index].last, 0) == 0;
         i++)
        raw_syscall(SYS_sched_yield);
    helpers[index].last = 0;
}

void helper_threads_join(void)
{
    long process = raw_syscall(SYS_getpid);
    for (unsigned index = 0; index < HELPER_THREADS_MOST; index++)
        join(index, process);
}

void helper_threads_forget(void)
{
    memset(helpers, 0, sizeof helpers);
}

void lasting_thread_join(enum lasting_thread which)
{
    join(HELPER_THREADS_MOST + which, raw_syscall(SYS_getpid));
}

unsigned processors_usable(void)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    return syscall_if(ABLE_TO_ASK_SYSTEM, SYS_sched_getaffinity, 0, sizeof set, &set) > 0
               ? (unsigned)CPU_COUNT(&set)
               : 1;
}
