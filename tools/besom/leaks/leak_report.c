#include "leaks/leak_report.h"

#include "support/progress.h"
#include "support/support.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_identity(const void *left, const void *right)
{
    const struct leak_site *first = left;
    const struct leak_site *second = right;
    return first->kind != second->kind ? COMPARE(first->kind, second->kind)
                                       : COMPARE(first->stack->number, second->stack->number);
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct leak_site *first = *(struct leak_site *const *)left;
    const struct leak_site *second = *(struct leak_site *const *)right;
    int order = COMPARE(second->amount.bytes, first->amount.bytes);
    order = order ? order : COMPARE(second->amount.blocks, first->amount.blocks);
    return order ? order : compare_identity(first, second);
}

/* The caller frees its frames. */
static struct leak describe_leak(const struct leak_site *site)
{
    static const unsigned kinds[NODE_KIND_COUNT] = { [NODE_DIRECT] = LEAK_DEFINITE,
                                                     [NODE_INDIRECT] = LEAK_INDIRECT,
                                                     [NODE_CYCLE] = LEAK_DEFINITE | LEAK_INDIRECT };
    struct frame *frames = array_new(site->stack->count, sizeof *frames);
    for (size_t index = 0; index < site->stack->count; index++)
        frames[index] = *site->stack->frames[index];
    return (struct leak){ .stack = { frames, site->stack->count },
                          .allocator = site->stack->allocator,
                          .kinds = kinds[site->kind] };
}

static struct leak_site *site_for(struct leak_report *report, struct snapshot *snapshot,
                                  uint32_t stack, enum node_kind kind)
{
    struct leak_site wanted = { .stack = snapshot_stack(snapshot, stack), .kind = kind };
    struct leak_site **known = tfind(&wanted, &report->index, compare_identity);
    if (known)
        return *known;
    progress_step("naming the functions of leak site %zu", report->sites.count + 1);
    struct leak leak = describe_leak(&wanted);
    struct suppression *match = suppressions_apply(&report->suppressions, &leak);
    wanted.suppression = match ? (uint32_t)(match - report->suppressions.items) + 1 : 0;
    free((void *)leak.stack.items);
    struct leak_site *site = must_have(malloc(sizeof *site));
    *site = wanted;
    must_have(tsearch(site, &report->index, compare_identity));
    return site;
}

static void count_suppressed(struct leak_report *report, uint32_t place, struct amount amount)
{
    struct suppression *suppression = &report->suppressions.items[place - 1];
    suppression->blocks += amount.blocks;
    suppression->bytes += amount.bytes;
    amount_add(&report->suppressed, amount);
}

/* For each stack and kind, the place from 1 of the suppression that matches it, or 0. */
static uint32_t *match_suppressions(struct leak_report *report, struct snapshot *snapshot)
{
    struct census census = census_take(snapshot, NULL);
    uint32_t *matches = array_new(snapshot->stacks.count * NODE_KIND_COUNT, sizeof *matches);
    for (uint32_t stack = 0; stack < snapshot->stacks.count; stack++) {
        for (enum node_kind kind = NODE_DIRECT; kind < NODE_KIND_COUNT; kind++) {
            if (!census.stacks[stack][kind].counted.blocks)
                continue;
            matches[(size_t)stack * NODE_KIND_COUNT + kind] =
                site_for(report, snapshot, stack, kind)->suppression;
        }
    }
    free(census.stacks);
    return matches;
}

static uint32_t match_of(const struct snapshot *snapshot, const uint32_t *matches, uint32_t block)
{
    if (snapshot->kinds[block] == NODE_REACHABLE)
        return NO_NODE;
    return matches[(size_t)snapshot->stack_numbers[block] * NODE_KIND_COUNT +
                   snapshot->kinds[block]];
}

static bool is_inherited(const struct snapshot *snapshot, uint32_t stack)
{
    return snapshot->stacks.items[stack].record.flags & SNAPSHOT_INHERITED;
}

/* Suppresses the lost blocks to which suppressed ones lead, and returns an array that marks them.
 */
static uint32_t *suppress_followers(struct leak_report *report, struct snapshot *snapshot)
{
    uint32_t *matches = match_suppressions(report, snapshot);
    uint32_t *labels = array_new(snapshot->graph.node_count, sizeof *labels);
    for (uint32_t block = 0; block < snapshot->block_count; block++)
        labels[block] = match_of(snapshot, matches, block);
    graph_spread(&snapshot->graph, labels);
    bool has_parent = report->processes.count > 1;
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        if (match_of(snapshot, matches, block))
            labels[block] = 0;
        if (labels[block] &&
            !(has_parent && is_inherited(snapshot, snapshot->stack_numbers[block])))
            count_suppressed(report, labels[block], (struct amount){ 1, snapshot->sizes[block] });
    }
    free(matches);
    return labels;
}

static void add_to_site(struct leak_report *report, struct leak_site *site, struct amount amount,
                        uint64_t example)
{
    size_t process = report->processes.count - 1;
    amount_add(&site->amount, amount);
    if (site->suppression) {
        count_suppressed(report, site->suppression, amount);
        return;
    }
    amount_add(&report->leaked, amount);
    amount_add(&report->processes.items[process].leaked, amount);
    if (!site->processes.count)
        ARRAY_APPEND(&report->sites, site);
    if (!site->processes.count || site->processes.items[site->processes.count - 1] != process)
        ARRAY_APPEND(&site->processes, process);
    if (!site->example && site->processes.count == 1)
        site->example = example;
}

/* A child of fork starts with its parent's leaks, so those count only where it has more. */
static void add_leaks(struct leak_report *report, struct snapshot *snapshot,
                      const struct census *census, bool inherited)
{
    for (uint32_t stack = 0; stack < snapshot->stacks.count; stack++) {
        for (enum node_kind kind = NODE_DIRECT; kind < NODE_KIND_COUNT; kind++) {
            const struct tally *tally = &census->stacks[stack][kind];
            struct amount amount = tally->counted;
            if (!(amount.blocks | amount.bytes) || is_inherited(snapshot, stack) != inherited)
                continue;
            struct leak_site *site = site_for(report, snapshot, stack, kind);
            if (inherited && report->processes.count > 1)
                amount = (struct amount){ size_excess(amount.blocks, site->amount.blocks),
                                          size_excess(amount.bytes, site->amount.bytes) };
            if (amount.blocks | amount.bytes)
                add_to_site(report, site, amount, tally->example);
        }
    }
}

void leak_report_add_unchecked(struct leak_report *report, uint32_t id, const char *program,
                               const char *reason)
{
    report->lacks_first |= !report->processes.count;
    ARRAY_APPEND(&report->unchecked, (struct unchecked_process){ id, must_have(strdup(program)),
                                                                 must_have(strdup(reason)) });
}

static struct leak_process describe_process(const struct snapshot *snapshot)
{
    struct leak_process process = { .record = snapshot->process,
                                    .program = must_have(strdup(snapshot->program)),
                                    .other_bytes = snapshot->other_bytes,
                                    .is_running = snapshot->is_running };
    for (uint32_t block = 0; block < snapshot->block_count; block++)
        process.heap_bytes += snapshot->sizes[block];
    return process;
}

void leak_report_add(struct leak_report *report, struct snapshot *snapshot)
{
    if (report->inspect)
        report->inspect(snapshot, report->inspector);
    suppressions_use_own(&report->suppressions, snapshot->suppressions, snapshot->program);
    /* The process's later snapshots have them again. */
    if (snapshot_cause_is_check(snapshot->process.cause))
        snapshot->heap_errors.count = 0;
    heap_errors_add(&report->heap_errors, snapshot);
    if (snapshot->process.flags & SNAPSHOT_ERRORS_ONLY) {
        leak_report_add_unchecked(report, snapshot->process.id, snapshot->program,
                                  "it ended after a heap error, with no search for leaks");
        return;
    }
    ARRAY_APPEND(&report->processes, describe_process(snapshot));
    uint32_t *followers = report->suppressions.count ? suppress_followers(report, snapshot) : NULL;
    struct census census = census_take(snapshot, followers);
    census_share_out(&census, snapshot);
    amount_add(&report->reachable, census_program_reachable(census.reachable, snapshot));
    amount_add(&report->reclaimed, census.reclaimed);
    add_leaks(report, snapshot, &census, true);
    add_leaks(report, snapshot, &census, false);
    free(census.stacks);
    free(followers);
}

void leak_report_sort(struct leak_report *report)
{
    ARRAY_SORT(&report->sites, compare_largest_first);
}

static void free_site(void *site)
{
    free(((struct leak_site *)site)->processes.items);
    free(site);
}

void leak_report_free(struct leak_report *report)
{
    for (size_t index = 0; index < report->processes.count; index++)
        free(report->processes.items[index].program);
    free(report->processes.items);
    for (size_t index = 0; index < report->unchecked.count; index++) {
        free(report->unchecked.items[index].program);
        free(report->unchecked.items[index].reason);
    }
    free(report->unchecked.items);
    heap_errors_free(&report->heap_errors);
    free(report->sites.items);
    tdestroy(report->index, free_site);
    suppressions_free(&report->suppressions);
}

void leak_report_write_suppressions(const struct leak_report *report, FILE *out)
{
    for (size_t index = 0; index < report->sites.count; index++) {
        struct leak leak = describe_leak(report->sites.items[index]);
        leak.blocks = report->sites.items[index]->amount.blocks;
        leak.bytes = report->sites.items[index]->amount.bytes;
        /* An entry without frames would suppress every leak. */
        if (leak.stack.count)
            suppression_write(out, &leak);
        free((void *)leak.stack.items);
    }
}
