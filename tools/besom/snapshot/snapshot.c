#include "snapshot/snapshot.h"

#include "support/files.h"
#include "support/progress.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void snapshot_analyse(struct snapshot *snapshot)
{
    progress_step("following the pointers among %u blocks", snapshot->block_count);
    snapshot->nearest_first = array_new(snapshot->graph.node_count, sizeof(uint32_t));
    snapshot->parents =
        graph_shortest_paths(&snapshot->graph, snapshot->block_count, snapshot->nearest_first);
    progress_step("looking for cycles among the lost blocks");
    snapshot->kinds = graph_classify(&snapshot->graph, snapshot->parents);
}

void snapshot_free(struct snapshot *snapshot)
{
    for (size_t index = 0; index < snapshot->stacks.count; index++)
        free(snapshot->stacks.items[index].calls);
    for (size_t index = 0; index < snapshot->threads.count; index++)
        free(snapshot->threads.items[index].name);
    for (size_t index = 0; index < snapshot->mappings.count; index++)
        free(snapshot->mappings.items[index].name);
    void *arrays[] = {
        snapshot->program,          snapshot->modules.items,
        snapshot->stacks.items,     snapshot->threads.items,
        snapshot->mappings.items,   snapshot->reclaimed.items,
        snapshot->addresses,        snapshot->sizes,
        snapshot->stack_numbers,    snapshot->roots,
        snapshot->graph.first_edge, snapshot->graph.targets,
        snapshot->parents,          snapshot->kinds,
        snapshot->nearest_first,    snapshot->heap_errors.items,
        snapshot->suppressions,     snapshot->runtime_blocks.items,
        snapshot->interior_edges,
    };
    for (size_t index = 0; index < COUNT_OF(arrays); index++)
        free(arrays[index]);
}

void snapshot_load(struct snapshot *snapshot, struct call_stacks *names, const char *path)
{
    progress_step("reading a snapshot");
    struct file_contents contents = file_read(path);
    char *problem = snapshot_parse(snapshot, names, contents.bytes, contents.size);
    if (problem) {
        progress_end();
        bool is_program =
            !snapshot_is_one(contents.bytes, contents.size) && access(path, X_OK) == 0;
        FAIL("%s %s%s", path, problem,
             is_program ? "; to check a program, use `besom leaks -- PROGRAM`" : "");
    }
    free(contents.bytes);
    snapshot_analyse(snapshot);
}

const struct call_stack *snapshot_stack(struct snapshot *snapshot, uint32_t number)
{
    struct recorded_stack *stack = &snapshot->stacks.items[number];
    const char *allocator = number ? snapshot_allocator_name(stack->record.allocator) : NULL;
    if (!stack->named)
        stack->named = call_stacks_find(snapshot->names, allocator, stack->calls, stack->count);
    return stack->named;
}

uint32_t snapshot_block_at(const struct snapshot *snapshot, uint64_t address)
{
    uint32_t after = (uint32_t)ranges_up_to(snapshot->addresses, snapshot->block_count,
                                            sizeof *snapshot->addresses, address);
    if (after && address - snapshot->addresses[after - 1] < size_max(snapshot->sizes[after - 1], 1))
        return after - 1;
    return NO_NODE;
}

uint64_t *snapshot_retained(const struct snapshot *snapshot)
{
    progress_step("finding what each block retains");
    uint64_t *retained = array_new(snapshot->graph.node_count, sizeof *retained);
    memcpy(retained, snapshot->sizes, snapshot->block_count * sizeof *retained);
    graph_retain(&snapshot->graph, snapshot->block_count, retained);
    return retained;
}

static char *name_global(const struct snapshot *snapshot, const struct snapshot_root *root)
{
    struct data_symbol data =
        symbols_of_data(snapshot->modules.items[root->frame.module], root->slot);
    if (data.name)
        return text_format("the global `%s` in %s", data.name, basename(data.module));
    if (data.module)
        return text_format("a global at %s+%#lx", basename(data.module), data.offset);
    return text_format("a global at %#lx", root->slot);
}

static char *name_in_thread(const struct snapshot *snapshot, const struct snapshot_root *root,
                            const char *place)
{
    const struct recorded_thread *thread = &snapshot->threads.items[root->owner];
    char *name = root->owner ? text_format("%s of thread %u (%s)", place, thread->id, thread->name)
                             : text_format("%s of a thread", place);
    if (!root->frame.address)
        return name;
    struct frames frames = symbols_of_call(
        snapshot->names->symbols, snapshot->modules.items[root->frame.module], root->frame.address);
    /* The frame belongs to the function into which the others were inlined. */
    char *function = frame_describe(&frames.items[frames.count - 1]);
    char *longer = text_format("%s, in %s", name, function);
    free(function);
    free(name);
    return longer;
}

static char *name_mapping(const struct snapshot *snapshot, const struct snapshot_root *root)
{
    const struct recorded_mapping *mapping = &snapshot->mappings.items[root->owner];
    if (mapping->name && *mapping->name)
        return text_format("the mapping %s at %#lx", mapping->name, mapping->start);
    return text_format("an anonymous mapping at %#lx", root->owner ? mapping->start : root->slot);
}

char *snapshot_root_name(const struct snapshot *snapshot, const struct snapshot_root *root)
{
    switch (root->kind) {
    case SNAPSHOT_ROOT_GLOBAL:
        return name_global(snapshot, root);
    case SNAPSHOT_ROOT_STACK:
        return name_in_thread(snapshot, root, "the stack");
    case SNAPSHOT_ROOT_REGISTER:
        return name_in_thread(snapshot, root, "a register");
    case SNAPSHOT_ROOT_TLS:
        return name_in_thread(snapshot, root, "the thread-local storage");
    case SNAPSHOT_ROOT_MAPPING:
        return name_mapping(snapshot, root);
    case SNAPSHOT_ROOT_KERNEL:
        return text_format("a pointer handed to the kernel");
    case SNAPSHOT_ROOT_PIN:
        return text_format("a pin or a finalizer");
    default:
        return text_format("the dynamic loader or Besom");
    }
}

const char *node_kind_name(enum node_kind kind)
{
    static const char *const names[NODE_KIND_COUNT] = { "reachable", "direct", "indirect",
                                                        "cycle" };
    return names[kind];
}
