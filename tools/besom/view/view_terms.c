#include "view/view_terms.h"

#include "support/support.h"
#include "support/text.h"

#include <search.h>
#include <stdlib.h>

struct gathering {
    struct terms *terms;
    json_t *found; /* places in `terms` */
    void *seen;    /* a search tree of the frames and places that have been taken */
};

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE((uintptr_t)left, (uintptr_t)right);
}

static bool is_new(struct gathering *gathering, const void *thing)
{
    if (tfind(thing, &gathering->seen, compare_addresses))
        return false;
    must_have(tsearch(thing, &gathering->seen, compare_addresses));
    return true;
}

static void add_text(struct gathering *gathering, const char *text)
{
    struct terms *terms = gathering->terms;
    if (!text)
        return;
    if (!json_object_get(terms->places, text)) {
        json_object_set_new_nocheck(terms->places, text,
                                    json_integer((json_int_t)json_array_size(terms->texts)));
        json_array_append_new(terms->texts, text_json(text));
    }
    json_t *place = json_object_get(terms->places, text);
    if (is_new(gathering, place))
        json_array_append(gathering->found, place);
}

static void add_stack(struct gathering *gathering, const struct call_stack *stack)
{
    add_text(gathering, stack->allocator);
    for (size_t depth = 0; depth < stack->count; depth++) {
        const struct frame *frame = stack->frames[depth];
        if (!is_new(gathering, frame))
            continue;
        char *name = frame_short_name(frame);
        add_text(gathering, name);
        add_text(gathering, frame->file);
        add_text(gathering, frame->module);
        free(name);
    }
}

static void add_root(struct gathering *gathering, const struct snapshot *snapshot, uint32_t root)
{
    char *name = snapshot_root_name(snapshot, &snapshot->roots[root]);
    add_text(gathering, name);
    free(name);
}

static void keep(void *thing)
{
    (void)thing;
}

json_t *terms_of_group(struct terms *terms, struct snapshot *snapshot, const struct group *group)
{
    struct gathering gathering = { terms, must_have(json_array()), NULL };
    for (size_t index = 0; index < group->members.count; index++) {
        uint32_t member = group->members.items[index];
        if (group->kind == GROUP_OF_ROOTS && group->folded_count)
            add_root(&gathering, snapshot, member);
        else if (group->kind != GROUP_OF_ROOTS && group->members.count > 1)
            add_stack(&gathering, snapshot_stack(snapshot, member));
    }
    tdestroy(gathering.seen, keep);
    return gathering.found;
}
