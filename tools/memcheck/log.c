#include "log.h"

#include "loss_records.h"
#include "support/support.h"
#include "support/text.h"

#include <stdarg.h>
#include <stdlib.h>

/* Valgrind shows an error once if so many of its callers are the same. */
enum { CONTEXT_CALLS = 3 };

/* In the order of the LEAK_ bits, and then what suppressions hide. */
enum { TOTAL_SUPPRESSED = LEAK_KIND_COUNT, TOTAL_COUNT };
static const char *const total_names[TOTAL_COUNT] = { "definitely lost", "indirectly lost",
                                                      "possibly lost", "still reachable",
                                                      "suppressed" };

void log_line(const struct log *log, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    text = must_have(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    text_print(log->out, "==%u== %s\n", log->process, text);
    free(text);
}

static void log_blank(const struct log *log)
{
    log_line(log, "%s", "");
}

static void log_frame(const struct log *log, const char *word, const struct frame *frame)
{
    const char *name = frame->short_function ? frame->short_function : "???";
    if (frame->file)
        log_line(log, "   %s 0x%lX: %s (%s:%u)", word, frame->offset, name, basename(frame->file),
                 frame->line);
    else
        log_line(log, "   %s 0x%lX: %s (in %s)", word, frame->offset, name,
                 frame->module ? frame->module : "no file");
}

static void log_stack(const struct log *log, const struct call_stack *stack)
{
    if (stack->allocator)
        log_frame(log, "at",
                  &(struct frame){ .short_function = stack->allocator, .module = LIBRARY_SONAME });
    size_t calls = 1;
    for (size_t index = 0; index < stack->count && calls < log->settings->callers; index++) {
        log_frame(log, "by", stack->frames[index]);
        calls += !stack->frames[index]->inlined;
        if (frame_is_main(stack->frames[index]))
            break;
    }
}

static bool is_bad_free(const struct snapshot_heap_error *error)
{
    return error->kind == SNAPSHOT_DOUBLE_FREE || error->kind == SNAPSHOT_INVALID_FREE;
}

static bool has_same_context(const struct snapshot *snapshot,
                             const struct snapshot_heap_error *left,
                             const struct snapshot_heap_error *right)
{
    const struct recorded_stack *first = &snapshot->stacks.items[left->stack];
    const struct recorded_stack *second = &snapshot->stacks.items[right->stack];
    size_t count = size_min(first->count, CONTEXT_CALLS);
    bool is_same =
        is_bad_free(left) && is_bad_free(right) && count == size_min(second->count, CONTEXT_CALLS);
    for (size_t index = 0; is_same && index < count; index++)
        is_same = first->calls[index].address == second->calls[index].address;
    return is_same;
}

static void log_address(const struct log *log, struct snapshot *snapshot,
                        const struct snapshot_heap_error *error)
{
    if (!error->block) {
        log_line(log, " Address %#lx is in no block of the heap", error->address);
        return;
    }
    uint64_t offset = error->address - error->block;
    bool is_after = offset && offset >= error->size;
    bool is_freed = error->free_stack && error->kind != SNAPSHOT_OVERFLOW;
    log_line(log, " Address %#lx is %lu bytes %s a block of size %lu %s", error->address,
             is_after ? offset - error->size : offset, is_after ? "after" : "inside", error->size,
             is_freed ? "free'd" : "alloc'd");
    if (is_freed) {
        log_stack(log, snapshot_stack(snapshot, error->free_stack));
        log_line(log, " Block was alloc'd at");
    }
    log_stack(log, snapshot_stack(snapshot, error->allocation_stack));
}

/* Of a write, only the first byte that it changed is known. */
static void log_heap_error(const struct log *log, struct snapshot *snapshot,
                           const struct snapshot_heap_error *error)
{
    log_line(log, is_bad_free(error) ? "Invalid free() / delete / delete[] / realloc()"
                                     : "Invalid write of size 1 or more, noticed afterwards");
    log_stack(log, snapshot_stack(snapshot, error->stack));
    log_address(log, snapshot, error);
    log_blank(log);
}

void log_heap_errors(struct log *log, struct snapshot *snapshot)
{
    const struct snapshot_heap_error *errors = snapshot->heap_errors.items;
    for (size_t index = 0; index < snapshot->heap_errors.count; index++) {
        size_t earlier = 0;
        while (earlier < index && !has_same_context(snapshot, &errors[earlier], &errors[index]))
            earlier++;
        log->errors += errors[index].count;
        log->contexts += earlier == index;
        if (earlier == index)
            log_heap_error(log, snapshot, &errors[index]);
    }
}

static void log_record(const struct log *log, struct loss_records records, size_t index)
{
    const struct loss_record *record = &records.items[index];
    uint64_t direct = record->amount.bytes;
    char *bytes = record->indirect_bytes
                      ? text_format("%lu (%lu direct, %lu indirect)",
                                    direct + record->indirect_bytes, direct, record->indirect_bytes)
                      : text_format("%lu", direct);
    log_line(log, "%s bytes in %lu blocks are %s in loss record %zu of %zu", bytes,
             record->amount.blocks, total_names[__builtin_ctz(record->kind)], index + 1,
             records.count);
    free(bytes);
    log_stack(log, record->stack);
    log_blank(log);
}

/* Returns the total that it counts in. */
static size_t judge_record(struct log *log, struct loss_records records, size_t index)
{
    struct settings *settings = log->settings;
    unsigned kind = records.items[index].kind;
    struct leak leak = leak_of(records.items[index].stack, kind);
    bool is_suppressed = suppressions_apply(&settings->suppressions, &leak);
    unsigned counted = is_suppressed || settings->leak_check != LEAK_CHECK_FULL ? 0 : kind;
    log->errors += (counted & settings->error_kinds) != 0;
    log->contexts += (counted & settings->error_kinds) != 0;
    if (counted & settings->shown_kinds) {
        log_record(log, records, index);
        if (settings->writes_suppressions)
            suppression_write(log->out, &leak);
    }
    free((void *)leak.stack.items);
    return is_suppressed ? TOTAL_SUPPRESSED : (size_t)__builtin_ctz(kind);
}

static void log_heap_summary(const struct log *log, struct loss_records records)
{
    struct amount all = { 0 };
    for (size_t index = 0; index < records.count; index++)
        amount_add(&all, records.items[index].amount);
    log_line(log, "HEAP SUMMARY:");
    log_line(log, "    in use at exit: %lu bytes in %lu blocks", all.bytes, all.blocks);
    log_blank(log);
}

static void log_leak_summary(const struct log *log, const struct amount *totals, size_t records)
{
    log_line(log,
             records ? "LEAK SUMMARY:" : "All heap blocks were freed -- no leaks are possible");
    for (size_t total = 0; records && total < TOTAL_COUNT; total++)
        log_line(log, "%18s: %lu bytes in %lu blocks", total_names[total], totals[total].bytes,
                 totals[total].blocks);
    log_blank(log);
}

void log_leaks(struct log *log, struct snapshot *snapshot)
{
    const struct settings *settings = log->settings;
    struct loss_records records =
        loss_records_of(snapshot, size_min(settings->callers, settings->resolution));
    struct amount totals[TOTAL_COUNT] = { 0 };
    if (!settings->is_quiet)
        log_heap_summary(log, records);
    for (size_t index = 0; index < records.count; index++)
        amount_add(&totals[judge_record(log, records, index)], records.items[index].amount);
    if (!settings->is_quiet && settings->leak_check != LEAK_CHECK_NO)
        log_leak_summary(log, totals, records.count);
    free(records.items);
}

void log_error_summary(const struct log *log)
{
    if (!log->settings->is_quiet)
        log_line(log, "ERROR SUMMARY: %lu errors from %lu contexts", log->errors, log->contexts);
}
