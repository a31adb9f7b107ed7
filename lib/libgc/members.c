/* The threads that the program has registered. Besom stops and scans every thread anyway, so the
 * list is only for the calls that name one, or tell of each. The allocation lock guards it. */
#include "libgc/layer.h"

#include <errno.h>
#include <unistd.h>

/* A block, which the list and its thread keep. */
struct member {
    struct member *next;
    pthread_t thread;
    pid_t id; /* 0 before it runs, and once it has ended */
    bool has_ended, is_detached, is_suspended;
    char *stack_bottom;
    struct parking parking;
    callback *function;
    void *data;
};

extern char *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier): the loader's */

char *GC_stackbottom;

static struct member *members;
static struct member first_thread;
static THREAD_LOCAL struct member *own;
static THREAD_LOCAL bool has_left; /* it was registered once */

static struct member **link_to(pthread_t thread)
{
    struct member **link = &members;
    while (*link && !pthread_equal((*link)->thread, thread))
        link = &(*link)->next;
    return link;
}

static void remove_member(const struct member *member)
{
    struct member **link = &members;
    while (*link && *link != member)
        link = &(*link)->next;
    if (*link)
        *link = member->next;
}

/* One that was joined by the plain call has left its entry, and its name may be used again. */
static void add(struct member *member, pthread_t thread)
{
    remove_member(*link_to(thread));
    member->thread = thread;
    member->next = members;
    members = member;
}

/* The first thread is registered from the start. It is listed once it has called the layer. */
static struct member *own_member(void)
{
    if (own || has_left || gettid() != getpid())
        return own;
    bool entered = allocation_lock_insist();
    own = &first_thread;
    own->id = getpid();
    add(own, pthread_self());
    allocation_lock_leave(entered);
    return own;
}

/* A program may ask for the heap's size before it has allocated, and divide by it. */
void members_start(void)
{
    if (!GC_stackbottom)
        GC_stackbottom = __libc_stack_end;
    own_member();
    first_thread.data = besom_alloc(sizeof(void *));
}

void members_reset_after_fork(void)
{
    members = own;
    if (own) {
        own->next = NULL;
        own->id = gettid();
    }
}

void members_announce(int event)
{
    thread_event_hook *hook = GC_get_on_thread_event();
    for (const struct member *member = hook ? members : NULL; member; member = member->next)
        if (member != own && member->id)
            hook(event, (void *)member->thread);
}

static void leave(void *unused)
{
    (void)unused;
    if (!own)
        return;
    bool entered = allocation_lock_insist();
    own->id = 0;
    own->has_ended = true;
    if (own->is_detached)
        remove_member(own);
    own = NULL;
    has_left = true;
    allocation_lock_leave(entered);
}

static bool join_unless_suspended(struct member *member)
{
    bool entered = allocation_lock_insist();
    bool joins = !member->is_suspended;
    if (joins)
        member->id = gettid();
    allocation_lock_leave(entered);
    return joins;
}

static void wait_a_little(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    usleep(1000);
    pthread_setcancelstate(state, NULL);
}

static void *run_registered(void *block)
{
    struct member *member = own = block;
    void *data = member->data;
    void *result;
    member->data = NULL;
    member->stack_bottom = __builtin_frame_address(0);
    while (!join_unless_suspended(member))
        wait_a_little();
    pthread_cleanup_push(leave, NULL);
    result = member->function(data);
    pthread_cleanup_pop(true);
    return result;
}

int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, callback *function,
                      void *data)
{
    start_if_needed();
    struct member *member = besom_alloc(sizeof *member);
    if (!member)
        return EAGAIN;
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes)
        pthread_attr_getdetachstate(attributes, &state);
    *member = (struct member){ .is_detached = state == PTHREAD_CREATE_DETACHED,
                               .function = function,
                               .data = data };
    bool entered = allocation_lock_insist();
    int error = pthread_create(thread, attributes, run_registered, member);
    if (!error)
        add(member, *thread);
    allocation_lock_leave(entered);
    return error;
}

/* The entry is found first, since the name is free for another thread afterwards. */
static struct member *member_for(pthread_t thread)
{
    bool entered = allocation_lock_insist();
    struct member *member = *link_to(thread);
    allocation_lock_leave(entered);
    return member;
}

static int release(struct member *member, int error)
{
    if (error || !member)
        return error;
    bool entered = allocation_lock_insist();
    member->is_detached = true;
    if (member->has_ended)
        remove_member(member);
    allocation_lock_leave(entered);
    return 0;
}

int GC_pthread_join(pthread_t thread, void **result)
{
    struct member *member = member_for(thread);
    return release(member, pthread_join(thread, result));
}

int GC_pthread_detach(pthread_t thread)
{
    struct member *member = member_for(thread);
    return release(member, pthread_detach(thread));
}

int GC_thread_is_registered(void)
{
    return own_member() != NULL;
}

int GC_register_my_thread(const struct stack_base *base)
{
    if (own_member())
        return STATUS_DUPLICATE;
    struct member *member = besom_alloc(sizeof *member);
    if (!member)
        abort_program("GC_register_my_thread: there is no memory");
    *member = (struct member){ .id = gettid(), .is_detached = true, .stack_bottom = base->top };
    bool entered = allocation_lock_insist();
    add(own = member, pthread_self());
    allocation_lock_leave(entered);
    return STATUS_SUCCESS;
}

int GC_unregister_my_thread(void)
{
    own_member();
    leave(NULL);
    return STATUS_SUCCESS;
}

static char **bottom_of(struct member *member)
{
    return member && member != &first_thread ? &member->stack_bottom : &GC_stackbottom;
}

void *GC_get_my_stackbottom(struct stack_base *base)
{
    start_if_needed();
    base->top = *bottom_of(own_member());
    return own;
}

void GC_set_stackbottom(void *handle, const struct stack_base *base)
{
    *bottom_of(handle ? handle : own) = base->top;
}

static void suspend_self(struct member *member)
{
    allocation_lock_leave(true);
    while (LOAD_RELAXED(member->is_suspended))
        wait_a_little();
    allocation_lock_insist();
}

/* The lock also keeps the thread from being parked with it. */
void GC_suspend_thread(pthread_t thread)
{
    bool entered = allocation_lock_insist();
    struct member *member = *link_to(thread);
    if (member && !member->is_suspended) {
        STORE_RELAXED(member->is_suspended, true);
        if (member == own)
            suspend_self(member);
        else if (member->id && !bridge.park(member->id, &member->parking))
            abort_program("GC_suspend_thread: the thread cannot be signalled");
    }
    allocation_lock_leave(entered);
}

void GC_resume_thread(pthread_t thread)
{
    bool entered = allocation_lock_insist();
    struct member *member = *link_to(thread);
    if (member) {
        STORE_RELAXED(member->is_suspended, false);
        bridge.unpark(&member->parking);
    }
    allocation_lock_leave(entered);
}

int GC_is_thread_suspended(pthread_t thread)
{
    const struct member *member = member_for(thread);
    return member && LOAD_RELAXED(member->is_suspended);
}

/* Involving the program keeps its malloc from trying to collect meanwhile. */
void GC_stop_world_external(void)
{
    start_if_needed();
    events_involve_program();
    allocation_lock_insist();
    const char *failure = bridge.stop_world();
    if (failure)
        abort_program("GC_stop_world_external: %s", failure);
}

void GC_start_world_external(void)
{
    bridge.resume_world();
    allocation_lock_leave(true);
}
