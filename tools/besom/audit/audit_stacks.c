#include "audit/audit_stacks.h"

#include "support/support.h"

#include <stdlib.h>
#include <string.h>

struct audit_stacks audit_stacks_new(const struct ledger *ledger)
{
    return (struct audit_stacks){
        ledger,
        { .symbols = symbols_new() },
        array_new(LEDGER_DATA_BYTES / sizeof(uint64_t), sizeof(struct symbol_module *)),
    };
}

/* NULL unless that many bytes lie there. */
static const void *data_at(const struct ledger *ledger, size_t place, size_t size)
{
    return place && place % sizeof(uint64_t) == 0 && place + size <= LEDGER_DATA_BYTES
               ? &ledger->data[place]
               : NULL;
}

static struct symbol_module *module_at(struct audit_stacks *stacks, size_t place)
{
    const struct ledger_module *module = data_at(stacks->ledger, place, sizeof *module);
    if (!module || !memchr(module->path, '\0', LEDGER_DATA_BYTES - place - sizeof *module))
        return NULL;
    const struct snapshot_module *file = &module->description;
    struct module_identity identity = { module->path, file->build_id,
                                        size_min(file->build_id_size, sizeof file->build_id),
                                        file->start };
    struct symbol_module **known = &stacks->modules[place / sizeof(uint64_t)];
    if (!*known)
        *known = symbols_add_module(stacks->names.symbols, &identity);
    return *known;
}

const struct call_stack *audit_stacks_find(struct audit_stacks *stacks, uint32_t place)
{
    const struct ledger_stack *stack = data_at(stacks->ledger, place, sizeof *stack);
    if (!stack || stack->allocator >= ALLOCATOR_COUNT ||
        !data_at(stacks->ledger, place, sizeof *stack + stack->depth * sizeof *stack->frames))
        return call_stacks_find(&stacks->names, NULL, NULL, 0);
    struct return_address *calls = array_new(stack->depth, sizeof *calls);
    for (size_t index = 0; index < stack->depth; index++)
        calls[index] = (struct return_address){ module_at(stacks, stack->frames[index].module),
                                                stack->frames[index].address };
    const struct call_stack *named = call_stacks_find(
        &stacks->names, snapshot_allocator_name(stack->allocator), calls, stack->depth);
    free(calls);
    return named;
}

void audit_stacks_free(struct audit_stacks *stacks)
{
    call_stacks_free(&stacks->names);
    free(stacks->modules);
}
