#include "collect/client.h"

#include "mark/exclusions.h"
#include "mark/marking.h"
#include "weak/added_roots.h"
#include "world/world.h"

static client_listener *_Atomic client; /* set once */
static bool may_mark;                   /* guarded by LOCK_COLLECTOR */

void client_attach(client_listener *listener)
{
    client = listener;
}

bool client_hear(enum client_event event)
{
    client_listener *listener = client;
    may_mark = event == CLIENT_ROOTS || event == CLIENT_MARKED;
    if (listener)
        listener(event);
    return listener;
}

static void mark_stack_if_excluded(struct frame frame)
{
    struct range rest = { frame.live_from, UINTPTR_MAX };
    struct range stack = { frame.live_from, frame.live_from };
    /* It may lie across several. */
    for (struct range next; range_size(next = exclusions_first_in(rest)) &&
                            next.start <= size_max(stack.end, frame.stack_pointer);
         rest.start = next.end)
        stack.end = next.end;
    if (range_size(stack))
        added_roots_push(marking_own_marker(), stack);
}

void client_mark_roots(uintptr_t spill)
{
    if (!client_hear(CLIENT_ROOTS))
        return;
    mark_stack_if_excluded(frame_of_spill(spill));
    world_visit_frames(mark_stack_if_excluded);
}

struct marker *client_marker(void)
{
    return may_mark ? marking_own_marker() : NULL;
}
