#include "page/page_stacks.h"

#include "support/support.h"

#include <stdio.h>

/* call_stack_json makes one object for each frame, so an object's address identifies it. */
static json_t *place_of(json_t *frame, json_t *frames, json_t *places)
{
    char identity[32];
    snprintf(identity, sizeof identity, "%p", (void *)frame);
    if (!json_object_get(places, identity)) {
        json_object_set_new(places, identity, json_integer((json_int_t)json_array_size(frames)));
        json_array_append(frames, frame);
    }
    return json_object_get(places, identity);
}

void page_share_frames(json_t *data, const char *key)
{
    const json_t *items = json_object_get(data, key);
    json_t *copies = must_have(json_array());
    json_t *frames = must_have(json_array());
    json_t *places = must_have(json_object());
    for (size_t index = 0; index < json_array_size(items); index++) {
        json_t *copy = must_have(json_copy(json_array_get(items, index)));
        const json_t *stack = json_object_get(copy, "stack");
        json_t *shared = must_have(json_array());
        for (size_t depth = 0; depth < json_array_size(stack); depth++)
            json_array_append(shared, place_of(json_array_get(stack, depth), frames, places));
        json_object_set_new(copy, "stack", shared);
        json_array_append_new(copies, copy);
    }
    json_object_set_new(data, key, copies);
    json_object_set_new(data, "frames", frames);
    json_decref(places);
}
