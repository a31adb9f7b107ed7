/* Marks, as the program reads and sets them. In a pause they are Besom's own. Outside one they
 * cannot be changed safely, and need not be: libgc clears them all before it next marks. So a
 * change is only remembered until then. */
#include "libgc/layer.h"

#include <search.h>

/* A tree of complemented addresses, so that it keeps nothing. The allocation lock guards it. */
static void *overrides;

static int compare(const void *left, const void *right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

static void keep_key(void *key)
{
    (void)key;
}

void marks_forget_overrides(void)
{
    if (!LOAD_RELAXED(overrides) || !allocation_lock_is_mine())
        return;
    tdestroy(overrides, keep_key);
    STORE_RELAXED(overrides, NULL);
}

/* Each override turns Besom's answer round. */
int GC_is_marked(const void *object)
{
    struct block_facts facts = bridge.describe(object);
    if (events_are_in_pause())
        return facts.is_marked;
    bool entered = allocation_lock_insist();
    bool is_marked = (facts.is_marked && !bridge.disclaimer_is_due(facts.start, false)) !=
                     (tfind((void *)~facts.start, &overrides, compare) != NULL);
    allocation_lock_leave(entered);
    return is_marked;
}

static void override(const void *object, bool is_marked)
{
    events_involve_program();
    bool entered = allocation_lock_insist();
    uintptr_t start = bridge.start_of(object);
    if (is_marked)
        bridge.disclaimer_is_due(start, true);
    if (start && GC_is_marked(object) != is_marked && !tdelete((void *)~start, &overrides, compare))
        tsearch((void *)~start, &overrides, compare);
    allocation_lock_leave(entered);
}

void GC_set_mark_bit(const void *object)
{
    if (events_are_in_pause())
        bridge.mark((uintptr_t)object);
    else
        override(object, true);
}

/* In a pause the object stays marked, which only keeps it longer. */
void GC_clear_mark_bit(const void *object)
{
    if (!events_are_in_pause())
        override(object, false);
}

struct mark_entry *GC_mark_and_push(void *object, struct mark_entry *top, struct mark_entry *limit,
                                    void **source)
{
    (void)limit, (void)source;
    bridge.mark((uintptr_t)object);
    return top;
}

void GC_push_all(void *start, void *end)
{
    if (events_are_in_pause())
        bridge.push((struct range){ (uintptr_t)start, (uintptr_t)end });
}

void GC_push_all_eager(void *start, void *end)
{
    GC_push_all(start, end);
}

void GC_push_conditional(void *start, void *end, int all)
{
    (void)all;
    GC_push_all(start, end);
}

/* Besom's tables are no objects, and every collection reads them. */
void GC_push_finalizer_structures(void)
{
}

struct enumeration {
    void (*visit)(void *object, size_t size, void *data);
    void *data;
};

static void enumerate(const struct block_facts *object, void *context)
{
    const struct enumeration *enumeration = context;
    enumeration->visit((void *)object->start, object->size, enumeration->data);
}

void GC_enumerate_reachable_objects_inner(void (*visit)(void *object, size_t size, void *data),
                                          void *data)
{
    struct enumeration enumeration = { visit, data };
    if (events_are_in_pause())
        bridge.visit_guests_in_pause(true, enumerate, &enumeration);
    else
        bridge.visit_marked_guests(enumerate, &enumeration);
}
