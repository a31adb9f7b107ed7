#include "leaks/leak_heap_errors.h"

#include "support/support.h"
#include "support/text.h"

#include <stdlib.h>

enum { MOST_SHOWN = 50 };

/* Each kind's name in JSON, and the headings of its stacks. */
static const struct wording {
    const char *name, *stack, *free_stack;
} wordings[SNAPSHOT_ERROR_KINDS] = {
    [SNAPSHOT_DOUBLE_FREE] = { "double_free", "Freed again", "First freed" },
    [SNAPSHOT_INVALID_FREE] = { "invalid_free", "Called", "The block was freed" },
    [SNAPSHOT_OVERFLOW] = { "overflow", "", "Noticed when it was freed or resized" },
    [SNAPSHOT_WRITE_AFTER_FREE] = { "write_after_free", "", "Freed" },
    [SNAPSHOT_MISSING_BARRIER] = { "missing_barrier", "The block that holds it was allocated",
                                   "Freed" },
};

static bool is_repeat(const struct heap_error *known, const struct heap_error *found)
{
    return known->first.kind == found->first.kind && known->stack == found->stack &&
           known->allocation_stack == found->allocation_stack &&
           known->free_stack == found->free_stack;
}

static void add(struct heap_errors *errors, struct heap_error found,
                const struct snapshot *snapshot)
{
    size_t index = 0;
    while (index < errors->count && !is_repeat(&errors->items[index], &found))
        index++;
    if (index < errors->count) {
        errors->items[index].first.count += found.first.count;
    } else {
        found.program = must_have(strdup(snapshot->program));
        ARRAY_APPEND(errors, found);
    }
    struct heap_error *error = &errors->items[index];
    if (!error->processes.count ||
        error->processes.items[error->processes.count - 1] != snapshot->process.id)
        ARRAY_APPEND(&error->processes, snapshot->process.id);
}

void heap_errors_add(struct heap_errors *errors, struct snapshot *snapshot)
{
    for (size_t index = 0; index < snapshot->heap_errors.count; index++) {
        struct snapshot_heap_error record = snapshot->heap_errors.items[index];
        add(errors,
            (struct heap_error){
                .first = record,
                .stack = snapshot_stack(snapshot, record.stack),
                .allocation_stack = snapshot_stack(snapshot, record.allocation_stack),
                .free_stack = snapshot_stack(snapshot, record.free_stack),
            },
            snapshot);
    }
}

void heap_errors_free(struct heap_errors *errors)
{
    for (size_t index = 0; index < errors->count; index++) {
        free(errors->items[index].program);
        free(errors->items[index].processes.items);
    }
    free(errors->items);
}

uint64_t heap_errors_total(const struct heap_errors *errors)
{
    uint64_t total = 0;
    for (size_t index = 0; index < errors->count; index++)
        total += errors->items[index].first.count;
    return total;
}

static uint64_t offset_of(const struct snapshot_heap_error *error)
{
    return error->block ? error->address - error->block : 0;
}

static char *describe_invalid_free(const struct snapshot_heap_error *error, const char *block)
{
    uint64_t offset = offset_of(error);
    if (!error->block)
        return text_format("Invalid free of %#lx, which is no block of the heap", error->address);
    return text_format("Invalid free of %#lx, which is %lu byte%s inside %s", error->address,
                       offset, plural(offset, "s"), block);
}

static char *describe_in(const struct snapshot_heap_error *error, const char *block)
{
    switch (error->kind) {
    case SNAPSHOT_DOUBLE_FREE:
        return error->block ? text_format("Double free of %s", block)
                            : text_format("Double free of %#lx", error->address);
    case SNAPSHOT_INVALID_FREE:
        return describe_invalid_free(error, block);
    case SNAPSHOT_OVERFLOW:
        return text_format("Heap overflow: a write past the end of %s, from offset %lu", block,
                           offset_of(error));
    case SNAPSHOT_WRITE_AFTER_FREE:
        return text_format("Use after free: a write to %s, from offset %lu, after it was freed",
                           block, offset_of(error));
    default:
        return text_format("Missing write barrier: the pointer at %#lx would have lost %s",
                           error->address, block);
    }
}

/* The caller frees it. */
static char *describe(const struct snapshot_heap_error *error)
{
    char *block = text_format("a block of %lu byte%s at %#lx", error->size,
                              plural(error->size, "s"), error->block);
    char *message = describe_in(error, block);
    free(block);
    return message;
}

/* The caller frees it. */
static char *title_of(const struct heap_error *error)
{
    char *message = describe(&error->first);
    char more[48] = "";
    if (error->first.count > 1)
        snprintf(more, sizeof more, ", and %lu more like it", error->first.count - 1);
    char *title = text_format("%s, in %s (process %u)%s", message, error->program,
                              error->processes.items[0], more);
    free(message);
    return title;
}

/* In the order in which they are shown. */
struct headed_stacks {
    struct headed_stack {
        const char *heading;
        const struct call_stack *stack;
    } items[3];
};

static struct headed_stacks stacks_of(const struct heap_error *error)
{
    const struct wording *wording = &wordings[error->first.kind];
    return (struct headed_stacks){ { { wording->stack, error->stack },
                                     { wording->free_stack, error->free_stack },
                                     { "Allocated", error->allocation_stack } } };
}

static void print_error(const struct heap_error *error, FILE *out)
{
    char *title = title_of(error);
    text_print(out, "%s\n", title);
    free(title);
    struct headed_stacks stacks = stacks_of(error);
    for (size_t index = 0; index < COUNT_OF(stacks.items); index++) {
        struct headed_stack each = stacks.items[index];
        if (each.stack->count) {
            fprintf(out, "  %s by %s:\n", each.heading, each.stack->allocator);
            call_stack_print(each.stack, out);
        }
    }
    fputc('\n', out);
}

json_t *heap_error_as_printed(const struct heap_error *error, struct call_stacks *names)
{
    json_t *list = json_array();
    struct headed_stacks stacks = stacks_of(error);
    for (size_t index = 0; index < COUNT_OF(stacks.items); index++) {
        struct headed_stack each = stacks.items[index];
        if (each.stack->count)
            json_array_append_new(
                list, json_pack("{so so}", "heading",
                                json_sprintf("%s by %s", each.heading, each.stack->allocator),
                                "frames", call_stack_json(names, each.stack)));
    }
    char *title = title_of(error);
    json_t *json = json_pack("{so so}", "title", text_json(title), "stacks", list);
    free(title);
    return json;
}

void heap_errors_print(const struct heap_errors *errors, FILE *out)
{
    for (size_t index = 0; index < size_min(errors->count, MOST_SHOWN); index++)
        print_error(&errors->items[index], out);
    if (errors->count > MOST_SHOWN)
        fprintf(out, "And heap errors at %zu more places, which --json and --html list.\n\n",
                errors->count - MOST_SHOWN);
}

static json_t *address_json(uint64_t address)
{
    return address ? json_sprintf("%#lx", address) : json_string("");
}

static json_t *error_json(const struct heap_error *error, struct call_stacks *names)
{
    const struct snapshot_heap_error *first = &error->first;
    const char *allocator = error->allocation_stack->allocator;
    json_t *ids = json_array();
    for (size_t index = 0; index < error->processes.count; index++)
        json_array_append_new(ids, json_integer(error->processes.items[index]));
    char *message = describe(first);
    json_t *object = json_pack(
        "{ss ss sI so so sI sI ss so so so so}", "kind", wordings[first->kind].name, "message",
        message, "count", (json_int_t)first->count, "address", address_json(first->address),
        "block_address", address_json(first->block), "block_bytes", (json_int_t)first->size,
        "offset", (json_int_t)(first->kind == SNAPSHOT_MISSING_BARRIER ? 0 : offset_of(first)),
        "allocator", allocator ? allocator : "", "pids", ids, "stack",
        call_stack_json(names, error->stack), "allocation_stack",
        call_stack_json(names, error->allocation_stack), "free_stack",
        call_stack_json(names, error->free_stack));
    free(message);
    return object;
}

json_t *heap_errors_json(const struct heap_errors *errors, struct call_stacks *names)
{
    json_t *list = json_array();
    for (size_t index = 0; index < errors->count; index++)
        json_array_append_new(list, error_json(&errors->items[index], names));
    return list;
}
