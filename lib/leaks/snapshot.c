#include "leaks/snapshot.h"

#include "arch/optional_registers.h"
#include "arch/syscall.h"
#include "base/options.h"
#include "checkers/checkers.h"
#include "heap/thread_heap.h"
#include "leaks/backtrace.h"
#include "leaks/census.h"
#include "leaks/freeing.h"
#include "leaks/heap_check.h"
#include "leaks/heap_errors.h"
#include "leaks/modules.h"
#include "leaks/other_memory.h"
#include "leaks/quarantine.h"
#include "leaks/reclaimed.h"
#include "leaks/sites.h"
#include "leaks/snapshot_roots.h"
#include "os/clock.h"
#include "os/own_files.h"
#include "os/proc_text.h"
#include "weak/annotations.h"

#include <errno.h>
#include <fcntl.h>

/* A lock is held for longer only by the code that a signal has interrupted to take the snapshot. */
#define LOCK_PATIENCE (2 * SECOND)

enum { ARGUMENTS_BYTES_MOST = 4096, THREAD_NAME_BYTES = 32 };

static const char *const no_memory = "there is no memory to take it with";

static uint64_t started;

struct writer {
    struct snapshot_stream stream;
    struct places places;
    mapping_list mappings;
    struct snapshot_end totals;
    uint64_t previous; /* the last address or source in the open record */
};

void snapshot_note_start(void)
{
    started = clock_now();
}

uint64_t snapshot_start_time(void)
{
    return started;
}

static bool has_labels(const struct snapshot *snapshot)
{
    return snapshot->process.flags & SNAPSHOT_RECORDED;
}

static struct snapshot_process describe_process(enum snapshot_cause cause, bool is_recorded)
{
    struct timespec date;
    clock_gettime(CLOCK_REALTIME, &date);
    return (struct snapshot_process){
        .id = (uint32_t)raw_syscall(SYS_getpid),
        .parent = (uint32_t)raw_syscall(SYS_getppid),
        .cause = cause,
        .flags = (is_recorded ? SNAPSHOT_RECORDED : 0U) |
                 (options.reclaim ? SNAPSHOT_RECLAIMS : 0U) |
                 (heap_check_is_on ? SNAPSHOT_CHECKS_WRITES : 0U) |
                 (backtrace_lacks_libunwind() ? SNAPSHOT_LACKS_LIBUNWIND : 0U),
        .started = started,
        .taken = clock_now(),
        .date = (uint64_t)date.tv_sec * SECOND + (uint64_t)date.tv_nsec,
        .sample = is_recorded ? options.sample : 0,
    };
}

struct snapshot snapshot_of_error(const struct snapshot_heap_error *error)
{
    struct snapshot snapshot = { describe_process(SNAPSHOT_ON_REQUEST, true), .only_error = error };
    snapshot.process.flags |= SNAPSHOT_ERRORS_ONLY;
    return snapshot;
}

const char *snapshot_stop(struct snapshot *snapshot, enum snapshot_cause cause, bool is_labelled)
{
    snapshot->process = describe_process(cause, is_labelled);
    return world_stop(LOCK_BIT(LOCK_ANNOTATIONS) | (is_labelled ? 0 : LOCKS_OF_HEAP),
                      LOCK_PATIENCE);
}

/* Marker threads are not stopped, and are not in the copy to finish what they have begun. */
long snapshot_fork(void)
{
    lock_take(LOCK_METADATA);
    long copy = raw_syscall(SYS_clone, 0);
    lock_give(LOCK_METADATA);
    return copy;
}

static void write_process(struct snapshot_stream *stream, const struct snapshot_process *process)
{
    snapshot_stream_begin(stream, SNAPSHOT_PROCESS, sizeof *process + ARGUMENTS_BYTES_MOST);
    snapshot_stream_put(stream, process, sizeof *process);
    long file =
        raw_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/cmdline", O_RDONLY | O_CLOEXEC);
    long size = raw_syscall(SYS_read, file, stream->end, ARGUMENTS_BYTES_MOST);
    raw_syscall(SYS_close, file);
    /* In a jail the first must do. */
    if (size <= 0) {
        size = (long)strnlen(program_invocation_name, ARGUMENTS_BYTES_MOST - 1) + 1;
        memcpy(stream->end, program_invocation_name, (size_t)size);
    }
    stream->end += size;
    stream->end[-1] = '\0';
}

static void find_modules(void)
{
    const mapping_list *mappings = root_memory_mappings();
    for (size_t i = 0; i < mappings->count; i++)
        modules_find(mappings->items[i].range.start);
}

static void write_modules(struct snapshot_stream *stream)
{
    for (uint32_t number = 1; number <= modules_count(); number++) {
        const struct module *module = module_at(number);
        snapshot_stream_add(stream, SNAPSHOT_MODULE, &module->description,
                            sizeof module->description, module->path);
    }
}

static void write_stack(struct snapshot_stream *stream, uint32_t number, bool has_frames)
{
    const struct site *site = site_at(number);
    size_t depth = has_frames ? site->depth : 0;
    struct snapshot_stack stack = { site->allocator,
                                    site_is_inherited(number) ? SNAPSHOT_INHERITED : 0 };
    snapshot_stream_begin(stream, SNAPSHOT_STACK,
                          sizeof stack + depth * sizeof(struct snapshot_frame));
    snapshot_stream_put(stream, &stack, sizeof stack);
    for (size_t i = 0; i < depth; i++) {
        struct snapshot_frame frame = site_frame(site, i);
        snapshot_stream_put(stream, &frame, sizeof frame);
    }
}

/* Only an error refers to the stack of a free. */
static void write_stacks(struct snapshot_stream *stream)
{
    for (uint32_t number = 1; number <= sites_count(); number++)
        write_stack(stream, number,
                    site_at(number)->allocator != ALLOCATOR_FREE || heap_errors_exist());
}

static void write_error(const struct snapshot_heap_error *error, void *stream)
{
    snapshot_stream_add(stream, SNAPSHOT_HEAP_ERROR, error, sizeof *error, NULL);
}

static void write_only_error(struct snapshot_stream *stream, struct snapshot_heap_error error)
{
    uint32_t *sites[] = { &error.stack, &error.allocation_stack, &error.free_stack };
    uint32_t written = 0;
    write_modules(stream);
    for (size_t i = 0; i < COUNT_OF(sites); i++) {
        if (*sites[i]) {
            write_stack(stream, *sites[i], true);
            *sites[i] = ++written;
        }
    }
    write_error(&error, stream);
}

static void write_threads(struct writer *writer, uint32_t process)
{
    char tasks[PROC_PATH_BYTES];
    proc_path(tasks, "/proc/", process, "/task/");
    for (size_t i = 0; i < writer->places.threads.count; i++) {
        struct snapshot_thread thread = { .id = (uint32_t)writer->places.threads.items[i].id };
        char path[PROC_PATH_BYTES];
        char name[THREAD_NAME_BYTES];
        proc_path(path, tasks, thread.id, "/comm");
        if (!proc_read_start(path, name, sizeof name))
            name[0] = '\0';
        name[strcspn(name, "\n")] = '\0';
        snapshot_stream_add(&writer->stream, SNAPSHOT_THREAD, &thread, sizeof thread, name);
    }
}

static void write_mapping(char *line, void *context)
{
    struct writer *writer = context;
    struct mapping mapping = mapping_parse(line);
    struct snapshot_mapping record = { mapping.range.start, mapping.range.end };
    if (VECTOR_PUSH(writer->mappings, mapping))
        snapshot_stream_add(&writer->stream, SNAPSHOT_MAPPING, &record, sizeof record,
                            mapping_name(line));
}

/* Without /proc the roots in mappings have no names. */
static void write_mappings(struct writer *writer)
{
    if (!file_visit_lines("/proc/thread-self/maps", write_mapping, writer) &&
        !writer->mappings.count)
        descriptor_visit_lines(own_file_kept(OWN_MAPS), write_mapping, writer);
}

/* Starts a record of packed numbers if need be, and writes the first, which only ever grows. */
static void put_step(struct writer *writer, enum snapshot_type type, size_t numbers, uint64_t first)
{
    if (snapshot_stream_continue(&writer->stream, type, numbers * SNAPSHOT_NUMBER_BYTES_MOST))
        writer->previous = 0;
    snapshot_stream_put_number(&writer->stream, first - writer->previous);
    writer->previous = first;
}

static void write_block(const struct counted_block *counted, void *context)
{
    struct writer *writer = context;
    put_step(writer, SNAPSHOT_BLOCKS, 4, counted->block.range.start);
    snapshot_stream_put_number(&writer->stream, counted->size);
    snapshot_stream_put_number(&writer->stream, counted->site == SITE_OWN ? 0 : counted->site);
    snapshot_stream_put_number(&writer->stream, counted->block.kind);
    writer->totals.blocks++;
}

static void write_edge(uint32_t source, uint32_t target, bool is_interior, void *context)
{
    struct writer *writer = context;
    put_step(writer, SNAPSHOT_EDGES, 2, source);
    snapshot_stream_put_number(&writer->stream, snapshot_edge_pack(source, target, is_interior));
    writer->totals.edges++;
}

static void write_reclaimed(const struct snapshot_reclaimed *total, void *stream)
{
    snapshot_stream_continue(stream, SNAPSHOT_RECLAIMED, sizeof *total);
    snapshot_stream_put(stream, total, sizeof *total);
}

static const char *write_graph(struct writer *writer, bool is_labelled)
{
    const char *failure = no_memory;
    if (!is_labelled)
        thread_heaps_hold_slots();
    if (census_take(STATES_ALLOCATED, is_labelled)) {
        census_visit(write_block, writer);
        census_visit_edges(write_edge, writer);
        failure = snapshot_write_roots(&writer->stream, &writer->places, &writer->mappings,
                                       &writer->totals.roots);
    }
    census_end();
    return failure;
}

static void write_runtime_block(uint64_t address, void *stream)
{
    snapshot_stream_continue(stream, SNAPSHOT_RUNTIME_BLOCKS, sizeof address);
    snapshot_stream_put(stream, &address, sizeof address);
}

/* What it takes to read other checkers' suppressions, and to count as they do. */
static void write_for_checkers(struct snapshot_stream *stream, uint32_t module_count)
{
    for (uint32_t number = 1; number <= module_count; number++) {
        const struct module *module = module_at(number);
        if (module->loader_name[0] && strcmp(module->loader_name, module->path) != 0)
            snapshot_stream_add(stream, SNAPSHOT_MODULE_ALIAS, &number, sizeof number,
                                module->loader_name);
    }
    for (const char *text = checkers_default_suppressions(); *text;) {
        size_t size = strnlen(text, SNAPSHOT_STREAM_ROOM_MOST);
        snapshot_stream_add(stream, SNAPSHOT_SUPPRESSIONS, text, size, NULL);
        text += size;
    }
    checkers_visit_runtime_blocks(write_runtime_block, stream);
}

static const char *write_heap(struct writer *writer, const struct snapshot *snapshot)
{
    const char *failure = root_memory_open();
    if (failure)
        return failure;
    root_memory_leave_out(quarantine_memory());
    if (!freeing_check_heap())
        return no_memory;
    find_modules();
    uint32_t module_count = modules_count();
    write_modules(&writer->stream);
    write_stacks(&writer->stream);
    if (!places_find(&writer->places, snapshot->own, snapshot->has_crashed))
        return no_memory;
    write_threads(writer, snapshot->process.id);
    write_mappings(writer);
    failure = write_graph(writer, has_labels(snapshot));
    if (failure)
        return failure;
    reclaimed_visit(write_reclaimed, &writer->stream);
    heap_errors_visit(write_error, &writer->stream);
    uint64_t other_bytes = other_memory_measure(&writer->places);
    snapshot_stream_add(&writer->stream, SNAPSHOT_OTHER_MEMORY, &other_bytes, sizeof other_bytes,
                        NULL);
    write_for_checkers(&writer->stream, module_count);
    return NULL;
}

static const char *write_records(struct writer *writer, const struct snapshot *snapshot)
{
    write_process(&writer->stream, &snapshot->process);
    if (snapshot->only_error) {
        write_only_error(&writer->stream, *snapshot->only_error);
        return NULL;
    }
    uint32_t rights = protection_keys_exchange(PROTECTION_KEYS_ALL_ALLOWED);
    const char *failure = write_heap(writer, snapshot);
    root_memory_close();
    protection_keys_exchange(rights);
    return failure;
}

long snapshot_write(const struct snapshot *snapshot, int descriptor)
{
    struct writer writer = { 0 };
    if (!snapshot_stream_open(&writer.stream, descriptor)) {
        if (snapshot->pipe_serial)
            return -ENOMEM;
        snapshot_stream_refuse(descriptor, no_memory);
        return 0;
    }
    writer.stream.pipe_serial = snapshot->pipe_serial;
    const char *failure = write_records(&writer, snapshot);
    snapshot_stream_add(&writer.stream, failure ? SNAPSHOT_FAILURE : SNAPSHOT_END, &writer.totals,
                        failure ? 0 : sizeof writer.totals, failure);
    places_clear(&writer.places);
    VECTOR_CLEAR(writer.mappings);
    return snapshot_stream_close(&writer.stream);
}
