/* A leak report for programs to read: JSON, and folded stacks. */
#include "leaks/leak_report.h"

#include "support/text.h"

#include <stdlib.h>
#include <string.h>

static json_t *with_amount(json_t *object, const char *prefix, struct amount amount)
{
    char key[32];
    snprintf(key, sizeof key, "%sbytes", prefix);
    json_object_set_new(object, key, json_integer((json_int_t)amount.bytes));
    snprintf(key, sizeof key, "%sblocks", prefix);
    json_object_set_new(object, key, json_integer((json_int_t)amount.blocks));
    return object;
}

static json_t *site_json(const struct leak_report *report, const struct leak_site *site)
{
    json_t *ids = json_array();
    for (size_t index = 0; index < site->processes.count; index++)
        json_array_append_new(
            ids, json_integer(report->processes.items[site->processes.items[index]].record.id));
    json_t *object = with_amount(json_object(), "", site->amount);
    json_object_update_new(
        object, json_pack("{ss ss so so so}", "kind", node_kind_name(site->kind), "allocator",
                          site->stack->allocator ? site->stack->allocator : "", "address",
                          site->example ? json_sprintf("%#lx", site->example) : json_string(""),
                          "pids", ids, "stack", call_stack_json(report->names, site->stack)));
    return object;
}

static json_t *identity_json(const char *program, uint32_t id)
{
    return json_pack("{so sI}", "program", text_json(program), "pid", (json_int_t)id);
}

static json_t *processes_json(const struct leak_report *report)
{
    json_t *list = json_array();
    for (size_t index = 0; index < report->processes.count; index++) {
        const struct leak_process *process = &report->processes.items[index];
        json_t *object = identity_json(process->program, process->record.id);
        json_object_update_new(with_amount(object, "leaked_", process->leaked),
                               json_pack("{sI sI}", "signal", (json_int_t)process->record.signal,
                                         "non_malloc_bytes", (json_int_t)process->other_bytes));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *unchecked_json(const struct leak_report *report)
{
    json_t *list = json_array();
    for (size_t index = 0; index < report->unchecked.count; index++) {
        const struct unchecked_process *process = &report->unchecked.items[index];
        json_t *object = identity_json(process->program, process->id);
        json_object_set_new(object, "reason", text_json(process->reason));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *first_process_json(const struct leak_report *report)
{
    return report->lacks_first
               ? identity_json(report->unchecked.items[0].program, report->unchecked.items[0].id)
               : identity_json(report->processes.items[0].program,
                               report->processes.items[0].record.id);
}

static json_t *suppressions_json(const struct suppressions *suppressions)
{
    json_t *list = json_array();
    for (size_t index = 0; index < suppressions->count; index++) {
        const struct suppression *entry = &suppressions->items[index];
        if (!entry->blocks)
            continue;
        json_t *object = json_pack("{so so sI}", "name", text_json(entry->name), "file",
                                   text_json(entry->path), "line", (json_int_t)entry->line);
        json_array_append_new(
            list, with_amount(object, "", (struct amount){ entry->blocks, entry->bytes }));
    }
    return list;
}

json_t *leak_report_json(const struct leak_report *report)
{
    json_t *sites = json_array();
    for (size_t index = 0; index < report->sites.count; index++)
        json_array_append_new(sites, site_json(report, report->sites.items[index]));

    struct snapshot_process first = report->processes.count ? report->processes.items[0].record
                                                            : (struct snapshot_process){ 0 };
    char *verdict = leak_report_verdict(report);
    json_t *object = json_pack("{si}", "format", 1);
    json_object_update_new(object, first_process_json(report));
    with_amount(object, "leaked_", report->leaked);
    with_amount(object, "reclaimed_", report->reclaimed);
    with_amount(object, "reachable_", report->reachable);
    with_amount(object, "suppressed_", report->suppressed);
    json_object_update_new(object,
                           json_pack("{sI so so so}", "sample_bytes", (json_int_t)first.sample,
                                     "processes", processes_json(report), "suppressions",
                                     suppressions_json(&report->suppressions), "sites", sites));
    json_object_update_new(
        object, json_pack("{so sb so so so}", "unchecked", unchecked_json(report), "heap_checked",
                          (first.flags & SNAPSHOT_CHECKS_WRITES) != 0, "heap_errors",
                          heap_errors_json(&report->heap_errors, report->names), "verdict",
                          text_json(verdict), "notes", leak_report_notes(report)));
    free(verdict);
    return object;
}

void leak_report_write_folded(const struct leak_report *report, FILE *out)
{
    for (size_t index = 0; index < report->sites.count; index++) {
        const struct leak_site *site = report->sites.items[index];
        call_stack_write_folded(site->stack, site->amount.bytes, out);
    }
}
