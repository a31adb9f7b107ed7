#include "audit/audit_stacks.h"

#include "base/snapshot_format.h"
#include "support/support.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct logged_process {
    json_int_t id; /* first, for compare_ids */
    void *stacks;  /* a search tree */
};

struct logged_stack {
    json_int_t id; /* the same */
    const char *allocator;
    struct return_address *items;
    size_t count;
    const struct call_stack *named; /* NULL until a finding needs it */
};

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(*(const json_int_t *)left, *(const json_int_t *)right);
}

static void *find_or_add(void **tree, json_int_t id, size_t size)
{
    void **known = tfind(&id, tree, compare_ids);
    if (known)
        return *known;
    json_int_t *item = must_have(calloc(1, size));
    *item = id;
    must_have(tsearch(item, tree, compare_ids));
    return item;
}

static struct logged_stack *stack_of(struct audit_stacks *stacks, json_int_t id, json_int_t number)
{
    struct logged_process *process = find_or_add(&stacks->processes, id, sizeof *process);
    return find_or_add(&process->stacks, number, sizeof(struct logged_stack));
}

static struct symbol_module *module_of(struct symbols *symbols, json_t *record)
{
    const char *path;
    const char *start;
    const char *digits;
    if (json_unpack(record, "{ss ss ss}", "module", &path, "start", &start, "build_id", &digits) !=
            0 ||
        !*path)
        return NULL;
    unsigned char build_id[sizeof((struct snapshot_module){ 0 }).build_id];
    size_t size = size_min(strlen(digits) / 2, sizeof build_id);
    for (size_t index = 0; index < size; index++, digits += 2)
        build_id[index] = (unsigned char)strtoul((char[]){ digits[0], digits[1], 0 }, NULL, 16);
    struct module_identity identity = { path, build_id, size, strtoull(start, NULL, 16) };
    return symbols_add_module(symbols, &identity);
}

bool audit_stacks_take_frame(struct audit_stacks *stacks, json_t *record)
{
    json_int_t process;
    json_int_t number;
    const char *allocator;
    const char *address;
    if (json_unpack(record, "{sI sI ss ss}", "pid", &process, "stack", &number, "allocator",
                    &allocator, "address", &address) != 0)
        return false;
    struct logged_stack *stack = stack_of(stacks, process, number);
    for (uint32_t index = 0; index < ALLOCATOR_COUNT; index++) {
        if (strcmp(allocator, snapshot_allocator_name(index)) == 0)
            stack->allocator = snapshot_allocator_name(index);
    }
    ARRAY_APPEND(stack, (struct return_address){ module_of(stacks->names.symbols, record),
                                                 strtoull(address, NULL, 16) });
    return true;
}

const struct call_stack *audit_stacks_find(struct audit_stacks *stacks, json_int_t process,
                                           json_int_t number)
{
    struct logged_stack *stack = stack_of(stacks, process, number);
    if (!stack->named)
        stack->named =
            call_stacks_find(&stacks->names, stack->allocator, stack->items, stack->count);
    return stack->named;
}

static void free_stack(void *stack)
{
    free(((struct logged_stack *)stack)->items);
    free(stack);
}

static void free_process(void *process)
{
    tdestroy(((struct logged_process *)process)->stacks, free_stack);
    free(process);
}

void audit_stacks_forget(struct audit_stacks *stacks, json_int_t process)
{
    struct logged_process *logged = find_or_add(&stacks->processes, process, sizeof *logged);
    tdestroy(logged->stacks, free_stack);
    logged->stacks = NULL;
}

void audit_stacks_free(struct audit_stacks *stacks)
{
    tdestroy(stacks->processes, free_process);
    call_stacks_free(&stacks->names);
}
