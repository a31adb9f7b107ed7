/* A leak report for people to read. The summary comes last, where a terminal leaves it in view. */
#include "leaks/leak_report.h"

#include "support/support.h"
#include "support/text.h"

#include <stdlib.h>

enum { MOST_SITES_SHOWN = 50, MOST_PROCESSES_SHOWN = 10 };

static void print_site(const struct leak_report *report, const struct leak_site *site, FILE *out)
{
    static const char *const headings[NODE_KIND_COUNT] = { [NODE_DIRECT] = "Direct leak",
                                                           [NODE_INDIRECT] = "Indirect leak",
                                                           [NODE_CYCLE] = "Leaked cycle" };
    const struct leak_process *process = &report->processes.items[site->processes.items[0]];
    fprintf(out, "%s: %s%s", headings[site->kind],
            process->record.sample && site->stack->count ? "about " : "",
            amount_label(site->amount).text);
    if (site->stack->allocator)
        fprintf(out, " from %s", site->stack->allocator);
    if (site->example)
        fprintf(out, ", %s %#lx", site->amount.blocks == 1 ? "at" : "such as", site->example);
    if (report->processes.count > 1)
        text_print(out, ", in %s (process %u)", process->program, process->record.id);
    size_t others = site->processes.count - 1;
    if (others)
        fprintf(out, " and %zu more", others);
    fputc('\n', out);
    call_stack_print(site->stack, out);
    fputc('\n', out);
}

static void print_sites(const struct leak_report *report, FILE *out)
{
    struct amount rest = { 0 };
    for (size_t index = 0; index < report->sites.count; index++) {
        if (index < MOST_SITES_SHOWN)
            print_site(report, report->sites.items[index], out);
        else
            amount_add(&rest, report->sites.items[index]->amount);
    }
    size_t hidden = size_excess(report->sites.count, MOST_SITES_SHOWN);
    if (hidden)
        fprintf(out, "And %s at %zu smaller site%s, which --json and --html list.\n\n",
                amount_label(rest).text, hidden, plural(hidden, "s"));
}

static void print_verdict(const struct leak_report *report, FILE *out)
{
    char *verdict = leak_report_verdict(report);
    text_print(out, "besom leaks: %s\n", verdict);
    free(verdict);
}

static void print_row(const char *name, struct amount amount, const char *meaning, FILE *out)
{
    if (amount.blocks | amount.bytes)
        fprintf(out, "  %-11s %s, %s\n", name, amount_label(amount).text, meaning);
}

static void print_totals(const struct leak_report *report, FILE *out)
{
    struct amount kinds[NODE_KIND_COUNT] = { 0 };
    for (size_t index = 0; index < report->sites.count; index++)
        amount_add(&kinds[report->sites.items[index]->kind], report->sites.items[index]->amount);
    print_row("direct", kinds[NODE_DIRECT], "to which nothing points", out);
    print_row("indirect", kinds[NODE_INDIRECT], "to which only other leaks point", out);
    print_row("cycle", kinds[NODE_CYCLE], "which reference counts could never free", out);
    print_row("reclaimed", report->reclaimed, "which the collector has freed", out);
    print_row("reachable", report->reachable, "not leaked", out);
    for (size_t index = 0; index < report->suppressions.count; index++) {
        const struct suppression *used = &report->suppressions.items[index];
        if (used->blocks)
            text_print(out, "  %-11s %s, by %s (%s:%zu)\n", "suppressed",
                       amount_label((struct amount){ used->blocks, used->bytes }).text, used->name,
                       used->path, used->line);
    }
}

static void print_processes(const struct leak_report *report, FILE *out)
{
    size_t leaking = 0;
    for (size_t index = 0; index < report->processes.count; index++) {
        const struct leak_process *process = &report->processes.items[index];
        if (process->leaked.blocks && leaking++ < MOST_PROCESSES_SHOWN)
            text_print(out, "  %s (process %u) leaked %s\n", process->program, process->record.id,
                       amount_label(process->leaked).text);
    }
    if (leaking > MOST_PROCESSES_SHOWN)
        fprintf(out, "  and %zu more leaked too\n", leaking - MOST_PROCESSES_SHOWN);
}

static bool are_alike(const struct unchecked_process *first, const struct unchecked_process *second)
{
    return strcmp(first->program, second->program) == 0 &&
           strcmp(first->reason, second->reason) == 0;
}

/* A build may run one static program a thousand times, so each program has one line. */
static void print_unchecked(const struct leak_report *report, FILE *out)
{
    const struct unchecked_process *items = report->unchecked.items;
    bool *is_told = array_new(report->unchecked.count, sizeof *is_told);
    for (size_t index = 0; index < report->unchecked.count; index++) {
        if (is_told[index])
            continue;
        size_t more = 0;
        for (size_t other = index + 1; other < report->unchecked.count; other++) {
            if (!is_told[other] && are_alike(&items[index], &items[other])) {
                is_told[other] = true;
                more++;
            }
        }
        text_print(out, "  %-11s %s", "not checked", items[index].program);
        if (items[index].id)
            fprintf(out, " (process %u)", items[index].id);
        if (more)
            fprintf(out, " and %zu more", more);
        text_print(out, ": %s\n", items[index].reason);
    }
    free(is_told);
}

static void print_notes(const struct leak_report *report, FILE *out)
{
    json_t *notes = leak_report_notes(report);
    for (size_t index = 0; index < json_array_size(notes); index++)
        text_print(out, "%s\n", json_string_value(json_array_get(notes, index)));
    json_decref(notes);
}

void leak_report_print(const struct leak_report *report, FILE *out)
{
    print_sites(report, out);
    heap_errors_print(&report->heap_errors, out);
    print_verdict(report, out);
    print_totals(report, out);
    if (report->processes.count > 1)
        print_processes(report, out);
    print_unchecked(report, out);
    print_notes(report, out);
}
