/* The live blocks of a snapshot, as a profile. */
#include "profile/profile_report.h"

#include "base/profile_format.h"
#include "profile/profile_stack.h"
#include "snapshot/census.h"
#include "support/support.h"

#include <stdlib.h>

static struct figures figures_of_live(struct amount live)
{
    return (struct figures){ { [PEAK_BYTES] = live.bytes,
                               [PEAK_BLOCKS] = live.blocks,
                               [ALLOCATIONS] = live.blocks,
                               [ALLOCATED_BYTES] = live.bytes,
                               [LIVE_BYTES] = live.bytes,
                               [LIVE_BLOCKS] = live.blocks } };
}

/* Lost blocks take up memory like any others, until they are reclaimed. */
static struct census take_census_of_live(const struct snapshot *snapshot)
{
    struct snapshot present = *snapshot;
    present.reclaimed.count = 0;
    struct census census = census_take(&present, NULL);
    struct amount *without_stack = &census.stacks[0][NODE_REACHABLE].counted;
    *without_stack = census_program_reachable(*without_stack, snapshot);
    census.reachable = census_program_reachable(census.reachable, snapshot);
    census_share_out(&census, snapshot);
    return census;
}

static const struct call_stack *stack_named(const struct snapshot *snapshot, uint32_t number)
{
    const struct recorded_stack *stack = &snapshot->stacks.items[number];
    struct profile_calls calls;
    calls.allocator = snapshot_allocator_name(stack->record.allocator);
    calls.count = size_min(stack->count, SNAPSHOT_FRAMES_MOST);
    for (size_t index = 0; index < calls.count; index++) {
        struct return_address call = calls.calls[index] = stack->calls[index];
        calls.modules[index] =
            symbols_of_call(snapshot->names->symbols, call.module, call.address).items->module;
    }
    return profile_stack_named(snapshot->names, &calls);
}

void profile_report_add_snapshot(struct profile_report *report, struct snapshot *snapshot)
{
    const struct snapshot_process *record = &snapshot->process;
    struct census census = take_census_of_live(snapshot);
    struct amount live = census.reachable;
    amount_add(&live, census.lost);
    uint64_t duration = size_excess(record->taken, record->started);
    report->is_of_snapshots = true;
    profile_report_add_process(
        report, (struct profile_process){
                    .program = text_format("%s", snapshot->program),
                    .id = record->id,
                    .flags = record->flags & SNAPSHOT_LACKS_LIBUNWIND ? PROFILE_LACKS_LIBUNWIND : 0,
                    .lacks_stacks = !(record->flags & SNAPSHOT_RECORDED),
                    .sample = record->sample,
                    .date = size_excess(record->date, duration),
                    .duration = duration,
                    .peak_time = duration,
                    .figures = figures_of_live(live) });
    for (uint32_t stack = 0; stack < snapshot->stacks.count; stack++) {
        for (enum node_kind kind = 0; kind < NODE_KIND_COUNT; kind++) {
            const struct tally *tally = &census.stacks[stack][kind];
            if (tally->counted.blocks || tally->counted.bytes)
                profile_report_add_site(
                    report, &(struct profile_site){ .stack = stack_named(snapshot, stack),
                                                    .kind = node_kind_name(kind),
                                                    .example = tally->example,
                                                    .figures = figures_of_live(tally->counted) });
        }
    }
    free(census.stacks);
}
