/* Reads a snapshot in two passes. The first steps over the records to the last, whose counts say
 * how much room the second needs. Nothing in the file is trusted. */
#include "snapshot/snapshot.h"

#include "support/support.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

/* Above any address, so that sums of sizes cannot overflow. */
#define ADDRESS_LIMIT ((uint64_t)1 << 57)

enum { BLOCK_BYTES_LEAST = 4, EDGE_BYTES_LEAST = 2, FAILURE_BYTES_MOST = 500 };

struct cursor {
    const uint8_t *at, *end;
};

struct reader {
    struct snapshot *snapshot;
    struct snapshot_end expected;
    uint32_t edge_count;
    uint32_t started_nodes; /* those whose first edge is known */
};

static size_t remaining(struct cursor cursor)
{
    return (size_t)(cursor.end - cursor.at);
}

static bool take(struct cursor *cursor, void *item, size_t size)
{
    if (remaining(*cursor) < size)
        return false;
    memcpy(item, cursor->at, size);
    cursor->at += size;
    return true;
}

static bool take_number(struct cursor *cursor, uint64_t *number)
{
    return snapshot_number_get(&cursor->at, cursor->end, number);
}

static char *rest_as_text(struct cursor cursor)
{
    return must_have(strndup((const char *)cursor.at, remaining(cursor)));
}

static bool take_record(struct cursor *file, uint32_t *type, struct cursor *body)
{
    struct snapshot_record record;
    if (!take(file, &record, sizeof record) || remaining(*file) < record.size)
        return false;
    *type = record.type;
    *body = (struct cursor){ file->at, file->at + record.size };
    file->at = body->end;
    return true;
}

static bool read_process(struct reader *reader, struct cursor body)
{
    struct snapshot *snapshot = reader->snapshot;
    if (snapshot->program || !take(&body, &snapshot->process, sizeof snapshot->process))
        return false;
    snapshot->program = rest_as_text(body);
    return true;
}

static bool read_module(struct reader *reader, struct cursor body)
{
    struct snapshot_module module;
    if (!take(&body, &module, sizeof module) || module.build_id_size > sizeof module.build_id)
        return false;
    char *path = rest_as_text(body);
    struct module_identity identity = { path, module.build_id, module.build_id_size, module.start };
    ARRAY_APPEND(&reader->snapshot->modules,
                 symbols_add_module(reader->snapshot->names->symbols, &identity));
    free(path);
    return true;
}

static bool read_stack(struct reader *reader, struct cursor body)
{
    struct snapshot *snapshot = reader->snapshot;
    struct snapshot_stack record;
    struct snapshot_frame frame;
    if (!take(&body, &record, sizeof record))
        return false;
    size_t count = remaining(body) / sizeof frame;
    struct return_address *calls = array_new(count, sizeof *calls);
    ARRAY_APPEND(&snapshot->stacks, (struct recorded_stack){ record, calls, count, NULL });
    while (take(&body, &frame, sizeof frame)) {
        if (frame.module >= snapshot->modules.count)
            return false;
        *calls++ = (struct return_address){ snapshot->modules.items[frame.module], frame.address };
    }
    return !remaining(body);
}

static bool read_thread(struct reader *reader, struct cursor body)
{
    struct snapshot_thread thread;
    if (!take(&body, &thread, sizeof thread))
        return false;
    ARRAY_APPEND(&reader->snapshot->threads,
                 (struct recorded_thread){ thread.id, rest_as_text(body) });
    return true;
}

static bool read_mapping(struct reader *reader, struct cursor body)
{
    struct snapshot_mapping mapping;
    if (!take(&body, &mapping, sizeof mapping))
        return false;
    ARRAY_APPEND(&reader->snapshot->mappings,
                 (struct recorded_mapping){ mapping.start, rest_as_text(body) });
    return true;
}

static uint64_t end_of_blocks(const struct snapshot *snapshot)
{
    uint32_t count = snapshot->block_count;
    return count ? snapshot->addresses[count - 1] + size_max(snapshot->sizes[count - 1], 1) : 0;
}

static bool read_blocks(struct reader *reader, struct cursor body)
{
    struct snapshot *snapshot = reader->snapshot;
    for (uint64_t address = 0, step, size, stack, kind; remaining(body);) {
        if (!take_number(&body, &step) || !take_number(&body, &size) ||
            !take_number(&body, &stack) || !take_number(&body, &kind))
            return false;
        address += step;
        if (snapshot->block_count == reader->expected.blocks || stack >= snapshot->stacks.count ||
            address < end_of_blocks(snapshot) || (address | size) >= ADDRESS_LIMIT)
            return false;
        snapshot->addresses[snapshot->block_count] = address;
        snapshot->sizes[snapshot->block_count] = size;
        snapshot->stack_numbers[snapshot->block_count++] = (uint32_t)stack;
    }
    return true;
}

static void start_edges_of(struct reader *reader, uint64_t node)
{
    while (reader->started_nodes <= node)
        reader->snapshot->graph.first_edge[reader->started_nodes++] = reader->edge_count;
}

static bool read_edges(struct reader *reader, struct cursor body)
{
    struct snapshot *snapshot = reader->snapshot;
    for (uint64_t source = 0, step, packed; remaining(body);) {
        if (!take_number(&body, &step) || !take_number(&body, &packed))
            return false;
        source += step;
        uint64_t target = snapshot_edge_target(source, packed);
        if (reader->edge_count == reader->expected.edges || source >= snapshot->block_count ||
            target >= snapshot->block_count || source + 1 < reader->started_nodes)
            return false;
        start_edges_of(reader, source);
        snapshot->interior_edges[reader->edge_count / 8] |=
            (uint8_t)((packed & 1) << reader->edge_count % 8);
        snapshot->graph.targets[reader->edge_count++] = (uint32_t)target;
    }
    return true;
}

static bool has_known_owner(const struct snapshot *snapshot, const struct snapshot_root *root)
{
    if (root->kind == SNAPSHOT_ROOT_MAPPING)
        return root->owner < snapshot->mappings.count;
    bool is_in_thread = root->kind == SNAPSHOT_ROOT_STACK || root->kind == SNAPSHOT_ROOT_REGISTER ||
                        root->kind == SNAPSHOT_ROOT_TLS;
    return !is_in_thread || root->owner < snapshot->threads.count;
}

static bool read_roots(struct reader *reader, struct cursor body)
{
    struct snapshot *snapshot = reader->snapshot;
    for (struct snapshot_root root; take(&body, &root, sizeof root);) {
        if (snapshot->root_count == reader->expected.roots || root.kind >= SNAPSHOT_ROOT_KINDS ||
            root.block >= snapshot->block_count || root.frame.module >= snapshot->modules.count ||
            !has_known_owner(snapshot, &root))
            return false;
        snapshot->roots[snapshot->root_count++] = root;
    }
    return !remaining(body);
}

static bool read_reclaimed(struct reader *reader, struct cursor body)
{
    for (struct snapshot_reclaimed leak; take(&body, &leak, sizeof leak);) {
        if (leak.stack >= reader->snapshot->stacks.count || leak.leak_kind >= SNAPSHOT_LEAK_KINDS)
            return false;
        ARRAY_APPEND(&reader->snapshot->reclaimed, leak);
    }
    return !remaining(body);
}

static bool read_heap_error(struct reader *reader, struct cursor body)
{
    struct snapshot_heap_error error;
    size_t stacks = reader->snapshot->stacks.count;
    if (!take(&body, &error, sizeof error) || error.kind >= SNAPSHOT_ERROR_KINDS ||
        error.stack >= stacks || error.allocation_stack >= stacks || error.free_stack >= stacks ||
        !error.count || (error.count | error.size) >= ADDRESS_LIMIT)
        return false;
    ARRAY_APPEND(&reader->snapshot->heap_errors, error);
    return true;
}

static bool read_other_memory(struct reader *reader, struct cursor body)
{
    uint64_t *bytes = &reader->snapshot->other_bytes;
    return take(&body, bytes, sizeof *bytes) && *bytes < ADDRESS_LIMIT;
}

static bool read_module_alias(struct reader *reader, struct cursor body)
{
    uint32_t number;
    if (!take(&body, &number, sizeof number) || !number ||
        number >= reader->snapshot->modules.count)
        return false;
    char *alias = rest_as_text(body);
    symbols_set_alias(reader->snapshot->modules.items[number], alias);
    free(alias);
    return true;
}

static bool read_suppressions(struct reader *reader, struct cursor body)
{
    char *before = reader->snapshot->suppressions;
    reader->snapshot->suppressions =
        text_format("%s%.*s", before ? before : "", (int)remaining(body), (const char *)body.at);
    free(before);
    return true;
}

static bool read_runtime_blocks(struct reader *reader, struct cursor body)
{
    for (uint64_t address; take(&body, &address, sizeof address);)
        ARRAY_APPEND(&reader->snapshot->runtime_blocks, address);
    return !remaining(body);
}

static const struct {
    const char *subject;
    bool (*read)(struct reader *reader, struct cursor body);
} record_types[] = {
    [SNAPSHOT_PROCESS] = { "the process", read_process },
    [SNAPSHOT_MODULE] = { "a module", read_module },
    [SNAPSHOT_STACK] = { "a stack", read_stack },
    [SNAPSHOT_THREAD] = { "a thread", read_thread },
    [SNAPSHOT_MAPPING] = { "a mapping", read_mapping },
    [SNAPSHOT_BLOCKS] = { "blocks", read_blocks },
    [SNAPSHOT_EDGES] = { "pointers", read_edges },
    [SNAPSHOT_ROOTS] = { "roots", read_roots },
    [SNAPSHOT_RECLAIMED] = { "reclaimed leaks", read_reclaimed },
    [SNAPSHOT_HEAP_ERROR] = { "a heap error", read_heap_error },
    [SNAPSHOT_OTHER_MEMORY] = { "other memory", read_other_memory },
    [SNAPSHOT_MODULE_ALIAS] = { "a module's name", read_module_alias },
    [SNAPSHOT_SUPPRESSIONS] = { "suppressions", read_suppressions },
    [SNAPSHOT_RUNTIME_BLOCKS] = { "the C library's blocks", read_runtime_blocks },
};

bool snapshot_is_one(const void *bytes, size_t size)
{
    return size && memcmp(bytes, SNAPSHOT_MAGIC, size_min(size, strlen(SNAPSHOT_MAGIC))) == 0;
}

static char *describe_failure(struct cursor body)
{
    body.end = body.at + size_min(remaining(body), FAILURE_BYTES_MOST);
    char *reason = rest_as_text(body);
    char *escaped = text_escape(reason);
    char *problem = text_format("could not be taken: %s", escaped);
    free(escaped);
    free(reason);
    return problem;
}

static bool counts_fit(struct snapshot_end end, size_t size)
{
    return end.blocks <= size / BLOCK_BYTES_LEAST && end.edges <= size / EDGE_BYTES_LEAST &&
           end.roots <= size / sizeof(struct snapshot_root) &&
           end.blocks + end.edges + end.roots < NO_NODE - 1;
}

static char *read_outline(const uint8_t *bytes, size_t size, struct snapshot_end *end)
{
    if (!snapshot_is_one(bytes, size))
        return text_format(size ? "is not a Besom snapshot" : "is empty, so it is not a snapshot");
    struct cursor file = { bytes, bytes + size };
    struct snapshot_header header;
    bool has_header = take(&file, &header, sizeof header);
    if (has_header && header.version != SNAPSHOT_VERSION)
        return text_format("is a snapshot of format version %u, and this besom reads version %d%s",
                           header.version, SNAPSHOT_VERSION,
                           header.version ? "; use a newer one" : "");
    struct cursor body;
    for (uint32_t type; has_header && take_record(&file, &type, &body);) {
        if (type == SNAPSHOT_FAILURE)
            return describe_failure(body);
        if (type != SNAPSHOT_END)
            continue;
        if (!take(&body, end, sizeof *end) || !counts_fit(*end, size))
            return text_format("is damaged: its last record has impossible counts");
        return remaining(file) ? text_format("is damaged: more follows the snapshot's end") : NULL;
    }
    return text_format("is truncated: the snapshot stops after %zu bytes, before its end", size);
}

char *snapshot_check(const void *bytes, size_t size)
{
    struct snapshot_end end;
    return read_outline(bytes, size, &end);
}

bool snapshot_peek(const void *bytes, size_t size, struct snapshot_process *process)
{
    char *problem = snapshot_check(bytes, size);
    if (problem) {
        free(problem);
        return false;
    }
    const uint8_t *start = bytes;
    struct cursor file = { start + sizeof(struct snapshot_header), start + size };
    struct cursor body;
    uint32_t type;
    return take_record(&file, &type, &body) && type == SNAPSHOT_PROCESS &&
           take(&body, process, sizeof *process);
}

static void make_room(struct snapshot *snapshot, struct snapshot_end end)
{
    ARRAY_APPEND(&snapshot->modules, NULL);
    ARRAY_APPEND(&snapshot->stacks, (struct recorded_stack){ 0 });
    ARRAY_APPEND(&snapshot->threads, (struct recorded_thread){ 0 });
    ARRAY_APPEND(&snapshot->mappings, (struct recorded_mapping){ 0 });
    snapshot->addresses = array_new(end.blocks, sizeof *snapshot->addresses);
    snapshot->sizes = array_new(end.blocks, sizeof *snapshot->sizes);
    snapshot->stack_numbers = array_new(end.blocks, sizeof *snapshot->stack_numbers);
    snapshot->interior_edges = array_new(end.edges / 8 + 1, 1);
    snapshot->roots = array_new(end.roots, sizeof *snapshot->roots);
    snapshot->graph.first_edge = array_new(end.blocks + 2, sizeof *snapshot->graph.first_edge);
    snapshot->graph.targets = array_new(end.edges + end.roots, sizeof *snapshot->graph.targets);
}

/* In the order of their kinds, so that of two equally short paths, the one from a global wins. */
static void connect_roots(struct reader *reader)
{
    struct snapshot *snapshot = reader->snapshot;
    struct snapshot_root *ordered = array_new(snapshot->root_count, sizeof *ordered);
    start_edges_of(reader, snapshot->block_count);
    for (uint32_t kind = 0, count = 0; count < snapshot->root_count; kind++) {
        for (uint32_t index = 0; index < snapshot->root_count; index++) {
            if (snapshot->roots[index].kind != kind)
                continue;
            ordered[count++] = snapshot->roots[index];
            snapshot->graph.targets[reader->edge_count++] = snapshot->roots[index].block;
        }
    }
    free(snapshot->roots);
    snapshot->roots = ordered;
    snapshot->graph.node_count = snapshot->block_count + 1;
    start_edges_of(reader, snapshot->graph.node_count);
}

char *snapshot_parse(struct snapshot *snapshot, struct call_stacks *names, const void *bytes,
                     size_t size)
{
    *snapshot = (struct snapshot){ .names = names };
    struct reader reader = { .snapshot = snapshot };
    const uint8_t *start = bytes;
    char *problem = read_outline(start, size, &reader.expected);
    if (problem)
        return problem;
    make_room(snapshot, reader.expected);
    struct cursor file = { start + sizeof(struct snapshot_header), start + size };
    struct cursor body;
    for (uint32_t type; take_record(&file, &type, &body);) {
        if (type < COUNT_OF(record_types) && record_types[type].read &&
            !record_types[type].read(&reader, body))
            return text_format("is damaged: the record of %s at byte %td makes no sense",
                               record_types[type].subject, body.at - start);
    }
    if (!snapshot->program || snapshot->block_count != reader.expected.blocks ||
        reader.edge_count != reader.expected.edges || snapshot->root_count != reader.expected.roots)
        return text_format("is damaged: records are missing from it");
    connect_roots(&reader);
    return NULL;
}
