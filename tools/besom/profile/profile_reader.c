/* Nothing in the file is trusted. Its process may have been changing it while it was read, so its
 * counts need not quite agree, and every total is worked out from the stacks. */
#include "profile/profile_reader.h"

#include "base/profile_format.h"
#include "profile/profile_stack.h"
#include "support/support.h"

#include <math.h>
#include <stdlib.h>

/* No true count or time is this large, and no sum of two overflows. */
#define NUMBER_LIMIT ((int64_t)1 << 60)

/* The samples may fall short of what they stand for by chance, but not by more than this. */
#define SHORTFALL_MOST 2.0

struct stored_stack {
    uint32_t allocator, depth;
    struct profile_tally counted, unseen;
    const uint8_t *frames;
};

struct stored_module {
    struct snapshot_module record;
    const char *path;
    struct symbol_module *named;
};

/* It points into the file's bytes. */
struct reader {
    struct profile_header header;
    const char *program;
    struct {
        struct stored_module *items;
        size_t count;
    } modules;
    struct {
        struct stored_stack *items;
        size_t count;
    } stacks;
};

bool profile_is_one(const void *bytes, size_t size)
{
    return size >= strlen(PROFILE_MAGIC) &&
           memcmp(bytes, PROFILE_MAGIC, strlen(PROFILE_MAGIC)) == 0;
}

bool profile_is_chosen(const char *only, const char *program, uint32_t id)
{
    char number[16];
    snprintf(number, sizeof number, "%u", id);
    return !only || strcmp(only, number) == 0 || strcmp(only, program) == 0 ||
           strcmp(only, basename(program)) == 0;
}

/* For a structure that holds only int64_t. */
static bool are_possible(const void *numbers, size_t size)
{
    for (const int64_t *number = numbers; size; number++, size -= sizeof *number) {
        if (*number <= -NUMBER_LIMIT || *number >= NUMBER_LIMIT)
            return false;
    }
    return true;
}

static bool read_program(struct reader *reader, const uint8_t *body, size_t size)
{
    reader->program = (const char *)body;
    return memchr(body, '\0', size);
}

static bool read_module(struct reader *reader, const uint8_t *body, size_t size)
{
    struct stored_module module = { .path = (const char *)body + sizeof module.record };
    if (size < sizeof module.record || !memchr(module.path, '\0', size - sizeof module.record))
        return false;
    memcpy(&module.record, body, sizeof module.record);
    ARRAY_APPEND(&reader->modules, module);
    return module.record.build_id_size <= sizeof module.record.build_id;
}

static struct snapshot_frame frame_at(const struct stored_stack *stack, size_t index)
{
    uint64_t frame;
    memcpy(&frame, stack->frames + index * sizeof frame, sizeof frame);
    return (struct snapshot_frame){ frame & (((uint64_t)1 << PROFILE_MODULE_SHIFT) - 1),
                                    (uint32_t)(frame >> PROFILE_MODULE_SHIFT), 0 };
}

static bool read_stack(struct reader *reader, const uint8_t *body, size_t size)
{
    struct profile_stack record;
    if (size < sizeof record)
        return false;
    memcpy(&record, body, sizeof record);
    struct stored_stack stack = { record.allocator, record.depth, record.counted, record.unseen,
                                  body + sizeof record };
    if (stack.depth > size_min((size - sizeof record) / sizeof(uint64_t), SNAPSHOT_FRAMES_MOST))
        return false;
    for (size_t index = 0; index < stack.depth; index++) {
        if (frame_at(&stack, index).module > reader->modules.count)
            return false;
    }
    ARRAY_APPEND(&reader->stacks, stack);
    return are_possible(&stack.counted, sizeof stack.counted) &&
           are_possible(&stack.unseen, sizeof stack.unseen);
}

static void keep_peak(struct profile_tally *tally, int64_t peak_bytes)
{
    if (tally->peak_seen < peak_bytes)
        *tally = (struct profile_tally){ tally->counts, tally->counts.blocks, tally->counts.bytes,
                                         peak_bytes };
}

/* A batch was no part of the peak. */
static bool read_batch(struct reader *reader, const uint8_t *body, size_t size)
{
    struct profile_counts batch;
    if (size < sizeof batch || !reader->stacks.count)
        return false;
    memcpy(&batch, body, sizeof batch);
    if (!are_possible(&batch, sizeof batch))
        return false;
    struct profile_tally *blank = &reader->stacks.items[0].counted;
    keep_peak(blank, reader->header.peak_bytes);
    profile_counts_add(&blank->counts, batch);
    return are_possible(&blank->counts, sizeof blank->counts);
}

static const struct {
    const char *subject;
    bool (*read)(struct reader *reader, const uint8_t *body, size_t size);
} record_types[] = {
    [PROFILE_PROGRAM] = { "the program", read_program },
    [PROFILE_MODULE] = { "a module", read_module },
    [PROFILE_STACK] = { "a stack", read_stack },
    [PROFILE_BATCH] = { "a thread's counts", read_batch },
};

static char *read_records(struct reader *reader, const uint8_t *bytes)
{
    size_t end = reader->header.used;
    for (size_t at = sizeof reader->header; at < end;) {
        struct snapshot_record record = { 0 };
        memcpy(&record, bytes + at, size_min(end - at, sizeof record));
        if (end - at < sizeof record + record.size)
            return text_format("is damaged: the record at byte %zu runs past the end", at);
        if (record.type && record.type < COUNT_OF(record_types) &&
            !record_types[record.type].read(reader, bytes + at + sizeof record, record.size))
            return text_format("is damaged: the record of %s at byte %zu makes no sense",
                               record_types[record.type].subject, at);
        at += sizeof record + record.size;
    }
    return NULL;
}

static bool header_is_possible(const struct profile_header *header)
{
    return header->used >= sizeof *header && header->moment_shift < 52 &&
           header->last_time >> header->moment_shift < PROFILE_MOMENTS &&
           header->peak_time < NUMBER_LIMIT && header->sample < NUMBER_LIMIT &&
           are_possible(&header->peak_bytes, sizeof header->peak_bytes) &&
           are_possible(header->moments, sizeof header->moments);
}

static char *read_header(struct profile_header *header, const void *bytes, size_t size)
{
    if (!profile_is_one(bytes, size))
        return text_format(size ? "is not a Besom profile" : "is empty, so it is not a profile");
    memcpy(header, bytes, size_min(size, sizeof *header));
    if (size >= offsetof(struct profile_header, flags) && header->version != PROFILE_VERSION)
        return text_format("is a profile of format version %u, and this besom reads version %d%s",
                           header->version, PROFILE_VERSION,
                           header->version ? "; use a newer one" : "");
    if (size < sizeof *header || size < header->used)
        return text_format("is truncated: the profile stops after %zu bytes, before its end", size);
    return header_is_possible(header) ? NULL : text_format("is damaged: its header makes no sense");
}

static uint64_t at_least_zero(int64_t number)
{
    return number > 0 ? (uint64_t)number : 0;
}

static struct figures figures_of(struct profile_tally tally, int64_t peak_bytes)
{
    keep_peak(&tally, peak_bytes);
    return (struct figures){ { [PEAK_BYTES] = at_least_zero(tally.peak_bytes),
                               [PEAK_BLOCKS] = at_least_zero(tally.peak_blocks),
                               [ALLOCATIONS] = at_least_zero(tally.counts.allocations),
                               [ALLOCATED_BYTES] = at_least_zero(tally.counts.allocated_bytes),
                               [TEMPORARIES] = at_least_zero(tally.counts.temporaries),
                               [LIVE_BYTES] = at_least_zero(tally.counts.bytes),
                               [LIVE_BLOCKS] = at_least_zero(tally.counts.blocks) } };
}

/* Moves what sampling left with the blank stack to the stacks that stand for it. If the samples are
 * too few to speak for all, or blocks lack stacks for another reason, the rest stays there. */
static void share_out(struct figures *counted, const struct figures *unseen, size_t count,
                      enum figure figure, double shortfall_most)
{
    bool is_of_bytes = figure == PEAK_BYTES || figure == ALLOCATED_BYTES || figure == LIVE_BYTES;
    double unit = is_of_bytes ? 1 : PROFILE_BLOCK_PARTS;
    double claimed = 0;
    for (size_t index = 1; index < count; index++)
        claimed += (double)unseen[index].of[figure] / unit;
    uint64_t *left = &counted[0].of[figure];
    if ((double)*left > shortfall_most * claimed)
        claimed = (double)*left;
    for (size_t index = 1; index < count && *left; index++) {
        double claim = (double)unseen[index].of[figure] / unit;
        double share = claim > 0 ? (double)*left * claim / fmax(claimed, claim) : 0;
        uint64_t taken = size_min((uint64_t)llround(share), *left);
        counted[index].of[figure] += taken;
        *left -= taken;
        claimed -= claim;
    }
}

/* The figures of each stack, for the caller to free. */
static struct figures *estimate_stacks(const struct reader *reader)
{
    size_t count = reader->stacks.count;
    struct figures *counted = array_new(count, sizeof *counted);
    struct figures *unseen = array_new(count, sizeof *unseen);
    for (size_t index = 0; index < count; index++) {
        const struct stored_stack *stack = &reader->stacks.items[index];
        counted[index] = figures_of(stack->counted, reader->header.peak_bytes);
        unseen[index] = figures_of(stack->unseen, reader->header.peak_bytes);
    }
    bool has_gaps = reader->header.flags & (PROFILE_FULL | PROFILE_FILTERED);
    for (enum figure figure = 0; figure < FIGURE_COUNT && count; figure++)
        share_out(counted, unseen, count, figure, has_gaps ? 1 : SHORTFALL_MOST);
    free(unseen);
    return counted;
}

/* What the batches hold may make the end the peak. */
static void add_up(struct profile_process *process, struct figures *stacks, size_t count)
{
    struct figures *sum = &process->figures;
    for (size_t index = 0; index < count; index++)
        figures_add(sum, &stacks[index]);
    if (sum->of[LIVE_BYTES] <= sum->of[PEAK_BYTES])
        return;
    process->peak_time = process->duration;
    for (size_t index = 0; index <= count; index++) {
        struct figures *figures = index < count ? &stacks[index] : sum;
        figures->of[PEAK_BYTES] = figures->of[LIVE_BYTES];
        figures->of[PEAK_BLOCKS] = figures->of[LIVE_BLOCKS];
    }
}

/* A moment stands at its middle, or at the peak if it holds that. */
static void add_timeline(struct profile_process *process, const struct profile_header *header)
{
    uint64_t length = (uint64_t)1 << header->moment_shift;
    ARRAY_APPEND(&process->timeline, (struct profile_point){ 0 });
    for (size_t index = 0; index <= header->last_time / length; index++) {
        struct profile_point point = { size_min(index * length + length / 2, process->duration),
                                       at_least_zero(header->moments[index].most_bytes),
                                       at_least_zero(header->moments[index].allocations) };
        if (index == process->peak_time / length) {
            point.time = process->peak_time;
            point.bytes = process->figures.of[PEAK_BYTES];
        }
        ARRAY_APPEND(&process->timeline, point);
    }
    ARRAY_APPEND(&process->timeline,
                 (struct profile_point){ process->duration, process->figures.of[LIVE_BYTES],
                                         process->figures.of[ALLOCATIONS] });
}

static struct symbol_module *module_named(struct reader *reader, struct symbols *symbols,
                                          uint32_t number)
{
    struct stored_module *module = number ? &reader->modules.items[number - 1] : NULL;
    if (module && !module->named)
        module->named = symbols_add_module(
            symbols, &(struct module_identity){ .path = module->path,
                                                .build_id = module->record.build_id,
                                                .build_id_size = module->record.build_id_size,
                                                .load_address = module->record.start });
    return module ? module->named : NULL;
}

static const struct call_stack *stack_named(struct reader *reader, struct call_stacks *names,
                                            const struct stored_stack *stack)
{
    struct profile_calls calls;
    calls.allocator = snapshot_allocator_name(stack->allocator);
    calls.count = stack->depth;
    for (size_t index = 0; index < stack->depth; index++) {
        struct snapshot_frame frame = frame_at(stack, index);
        calls.calls[index] =
            (struct return_address){ module_named(reader, names->symbols, frame.module),
                                     frame.address };
        calls.modules[index] = frame.module ? reader->modules.items[frame.module - 1].path : NULL;
    }
    return profile_stack_named(names, &calls);
}

static void add_to_report(struct profile_report *report, struct reader *reader)
{
    const struct profile_header *header = &reader->header;
    struct profile_process process = { .program = text_format("%s", reader->program),
                                       .id = header->id,
                                       .flags = header->flags,
                                       .lost_children = header->lost_children,
                                       .sample = header->sample,
                                       .started = header->started,
                                       .date = header->date,
                                       .duration = header->last_time,
                                       .peak_time =
                                           size_min(header->peak_time, header->last_time) };
    struct figures *stacks = estimate_stacks(reader);
    add_up(&process, stacks, reader->stacks.count);
    add_timeline(&process, header);
    profile_report_add_process(report, process);
    for (size_t index = 0; index < reader->stacks.count; index++) {
        if (figures_are_zero(&stacks[index]))
            continue;
        const struct call_stack *stack =
            stack_named(reader, report->names, &reader->stacks.items[index]);
        profile_report_add_site(
            report, &(struct profile_site){ .stack = stack, .kind = "", .figures = stacks[index] });
    }
    free(stacks);
}

char *profile_read(struct profile_report *report, const void *bytes, size_t size, const char *only)
{
    struct reader reader = { .program = "" };
    char *problem = read_header(&reader.header, bytes, size);
    if (!problem)
        problem = read_records(&reader, bytes);
    if (!problem && profile_is_chosen(only, reader.program, reader.header.id))
        add_to_report(report, &reader);
    free(reader.stacks.items);
    free(reader.modules.items);
    return problem;
}
