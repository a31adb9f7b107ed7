/* The page trusts every step that it is given, so each is replayed here first. */
#include "view/recording.h"

#include "support/support.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define RECORDING_TYPE "besom-recording"
#define MOST_RECORDING_BYTES (64 * MIB)

enum {
    RECORDING_FORMAT = 1,
    ID_COUNT = 10000,
    MOST_BLOCKS = 256,
    MOST_REFERENCES = 14,
    MOST_STEPS = 200000,
    MOST_COMMANDS = 20000,
};

struct block {
    size_t era; /* in which it was allocated; its other fields mean nothing in a later one */
    bool freed;
    size_t target_count;
    json_int_t targets[MOST_REFERENCES];
};

struct replay {
    struct recording_error *error;
    size_t step_count;
    size_t era; /* from 1; each `clear` starts the next */
    size_t block_count;
    bool collecting;
    struct block blocks[ID_COUNT];
};

__attribute__((format(printf, 2, 3))) static bool refuse(struct recording_error *error,
                                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

#define REFUSE_STEP(replay, format, ...) \
    refuse((replay)->error, "is damaged at step %zu: " format, (replay)->step_count, ##__VA_ARGS__)

static bool is_text(const json_t *value, const char *text)
{
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static json_int_t number_at(const json_t *step, const char *key)
{
    return json_integer_value(json_object_get(step, key));
}

/* What a key can hold. */

static bool is_switch(const struct replay *replay, const json_t *value)
{
    (void)replay;
    return json_is_boolean(value);
}

static bool is_kind(const struct replay *replay, const json_t *value)
{
    (void)replay;
    return is_text(value, "full") || is_text(value, "young") || is_text(value, "counts");
}

static bool is_count(const struct replay *replay, const json_t *value)
{
    (void)replay;
    return json_is_integer(value) && json_integer_value(value) >= 0 &&
           json_integer_value(value) < ID_COUNT;
}

static bool is_new_id(const struct replay *replay, const json_t *value)
{
    return is_count(replay, value) && replay->blocks[json_integer_value(value)].era != replay->era;
}

static bool is_block(const struct replay *replay, const json_t *value)
{
    return is_count(replay, value) && !is_new_id(replay, value) &&
           !replay->blocks[json_integer_value(value)].freed;
}

static bool is_block_or_absent(const struct replay *replay, const json_t *value)
{
    return !value || is_block(replay, value);
}

struct key {
    const char *name;
    bool (*allows)(const struct replay *replay, const json_t *value);
    const char *expected;
};

#define IN_HEAP "a block in the heap"

static const struct key block_key = { "block", is_block, IN_HEAP };
static const struct key from_key = { "from", is_block, IN_HEAP };
static const struct key to_key = { "to", is_block, IN_HEAP };
static const struct key finder_key = { "from", is_block_or_absent, IN_HEAP };
static const struct key new_key = { "block", is_new_id, "an unused id from 0 to 9999" };
static const struct key old_key = { "old", is_switch, "true or false" };
static const struct key automatic_key = { "automatic", is_switch, "true or false" };
static const struct key kind_key = { "kind", is_kind, "full, young or counts" };
static const struct key count_key = { "count", is_count, "a count" };
static const struct key kept_key = { "kept", is_count, "a count" };
static const struct key freed_key = { "freed", is_count, "a count" };

/* What a step does, once its keys are known to be sound. */

static bool clear_heap(struct replay *replay, const json_t *step)
{
    (void)step;
    replay->era++;
    replay->block_count = 0;
    return true;
}

static bool add_block(struct replay *replay, const json_t *step)
{
    replay->blocks[number_at(step, "block")] = (struct block){ .era = replay->era };
    return ++replay->block_count <= MOST_BLOCKS ||
           REFUSE_STEP(replay, "the heap is over the limit of %d blocks", MOST_BLOCKS);
}

static bool free_block(struct replay *replay, const json_t *step)
{
    replay->blocks[number_at(step, "block")].freed = true;
    replay->block_count--;
    return true;
}

static bool add_reference(struct replay *replay, const json_t *step)
{
    struct block *from = &replay->blocks[number_at(step, "from")];
    if (from->target_count == MOST_REFERENCES)
        return REFUSE_STEP(replay, "a block is over the limit of %d references", MOST_REFERENCES);
    from->targets[from->target_count++] = number_at(step, "to");
    return true;
}

static bool drop_reference(struct replay *replay, const json_t *step)
{
    struct block *from = &replay->blocks[number_at(step, "from")];
    for (size_t index = 0; index < from->target_count; index++) {
        if (from->targets[index] == number_at(step, "to")) {
            from->targets[index] = from->targets[--from->target_count];
            return true;
        }
    }
    return REFUSE_STEP(replay, "there is no such reference to drop");
}

static bool switch_collecting(struct replay *replay, const json_t *step)
{
    (void)step;
    replay->collecting = !replay->collecting;
    return true;
}

static const struct step_type {
    const char *name;
    bool in_collection;
    const struct key *keys[4];
    bool (*apply)(struct replay *replay, const json_t *step);
} step_types[] = {
    { "clear", false, { NULL }, clear_heap },
    { "allocate", false, { &new_key, &old_key }, add_block },
    { "link", false, { &from_key, &to_key }, add_reference },
    { "unlink", false, { &from_key, &to_key }, drop_reference },
    { "root", false, { &block_key }, NULL },
    { "unroot", false, { &block_key }, NULL },
    { "collect", false, { &kind_key, &automatic_key }, switch_collecting },
    { "find_root", true, { &block_key }, NULL },
    { "remembered", true, { &from_key, &to_key }, NULL },
    { "queue", true, { &block_key, &finder_key }, NULL },
    { "mark", true, { &block_key }, NULL },
    { "sweep", true, { &block_key }, free_block },
    { "promote", true, { &block_key }, NULL },
    { "count", true, { &block_key, &count_key }, NULL },
    { "release", true, { &from_key, &to_key, &count_key }, drop_reference },
    { "free", true, { &block_key }, free_block },
    { "done", true, { &kept_key, &freed_key }, switch_collecting },
};

static const struct step_type *find_step_type(const json_t *name)
{
    for (size_t index = 0; index < COUNT_OF(step_types); index++) {
        if (is_text(name, step_types[index].name))
            return &step_types[index];
    }
    return NULL;
}

/* Appends what is known of the step to `steps`. */
static bool take_step(struct replay *replay, const json_t *step, json_t *steps)
{
    json_t *name = json_object_get(step, "step");
    if (++replay->step_count > MOST_STEPS)
        return refuse(replay->error, "is over the limit of %d steps", MOST_STEPS);
    if (!json_is_string(name))
        return REFUSE_STEP(replay, "\"step\" should say what it is");
    const struct step_type *type = find_step_type(name);
    if (!type)
        return true;
    if (type->in_collection != replay->collecting)
        return REFUSE_STEP(replay, "%s cannot come %s a collection", type->name,
                           replay->collecting ? "inside" : "outside");

    json_t *known = must_have(json_pack("{sO}", "step", name));
    json_array_append_new(steps, known);
    for (const struct key *const *key = type->keys; *key; key++) {
        json_t *value = json_object_get(step, (*key)->name);
        if (!(*key)->allows(replay, value))
            return REFUSE_STEP(replay, "\"%s\" should be %s", (*key)->name, (*key)->expected);
        if (value)
            json_object_set(known, (*key)->name, value);
    }
    return !type->apply || type->apply(replay, step);
}

static bool take_command(struct replay *replay, const json_t *command, json_t *commands)
{
    json_t *text = json_object_get(command, "text");
    const json_t *steps = json_object_get(command, "steps");
    if (!json_is_string(text) || !json_is_array(steps))
        return refuse(replay->error, "is damaged at command %zu: it needs \"text\" and \"steps\"",
                      json_array_size(commands) + 1);
    json_t *known = must_have(json_array());
    json_array_append_new(commands, json_pack("{sO so}", "text", text, "steps", known));
    for (size_t index = 0; index < json_array_size(steps); index++) {
        if (!take_step(replay, json_array_get(steps, index), known))
            return false;
    }
    return true;
}

static json_t *take_commands(const json_t *commands, struct recording_error *error)
{
    struct replay *replay = must_have(calloc(1, sizeof *replay));
    replay->error = error;
    replay->era = 1;
    json_t *known = must_have(json_array());
    for (size_t index = 0; known && index < json_array_size(commands); index++) {
        if (!take_command(replay, json_array_get(commands, index), known)) {
            json_decref(known);
            known = NULL;
        }
    }
    free(replay);
    return known;
}

static bool refuse_foreign(struct recording_error *error)
{
    error->is_foreign = true;
    return refuse(error, "is neither a snapshot nor a heap-lab recording");
}

static bool check_heading(const json_t *recording, struct recording_error *error)
{
    const json_t *commands = json_object_get(recording, "commands");
    json_int_t format = number_at(recording, "format");
    if (!is_text(json_object_get(recording, "type"), RECORDING_TYPE))
        return refuse_foreign(error);
    if (format > RECORDING_FORMAT)
        return refuse(error, "is a recording of format %lld, which needs a newer Besom", format);
    if (format != RECORDING_FORMAT || !json_is_array(commands))
        return refuse(error, "is damaged: it needs \"format\" and \"commands\"");
    return json_array_size(commands) <= MOST_COMMANDS ||
           refuse(error, "is over the limit of %d commands", MOST_COMMANDS);
}

/* Another kind of file is told so, not what is wrong with it as JSON. */
static json_t *load_document(const char *bytes, size_t size, struct recording_error *error)
{
    json_error_t syntax;
    json_t *document = size > MOST_RECORDING_BYTES ? NULL : json_loadb(bytes, size, 0, &syntax);
    if (document)
        return document;
    if (!memmem(bytes, size_min(size, KIB), RECORDING_TYPE, strlen(RECORDING_TYPE)))
        refuse_foreign(error);
    else if (size > MOST_RECORDING_BYTES)
        refuse(error, "is over a recording's limit of %zu MiB", MOST_RECORDING_BYTES / MIB);
    else if ((size_t)syntax.position == size)
        refuse(error, "is cut short at line %d", syntax.line);
    else
        refuse(error, "is damaged at line %d: %s", syntax.line, syntax.text);
    return NULL;
}

json_t *recording_parse(const char *bytes, size_t size, struct recording_error *error)
{
    error->is_foreign = false;
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t start = size >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    json_t *recording = load_document(bytes + start, size - start, error);
    json_t *commands = recording && check_heading(recording, error)
                           ? take_commands(json_object_get(recording, "commands"), error)
                           : NULL;
    json_decref(recording);
    return commands;
}
