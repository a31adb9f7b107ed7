#include "snapshot/census.h"

#include "support/support.h"
#include "support/units.h"

#include <math.h>

/* The samples may fall short of what they stand for by chance, but not by more than this. */
#define SHORTFALL_MOST 2.0

#define ESTIMATE_MOST 0x1p62

static void count_block(struct tally *tally, uint64_t size, uint64_t sample)
{
    amount_add(&tally->counted, (struct amount){ 1, size });
    if (sample) {
        double others = 1 / expm1((double)(size + 1) / (double)sample); /* 1 / p - 1 */
        tally->unseen_blocks += others;
        tally->unseen_bytes += others * (double)size;
    }
}

static void count_reclaimed(struct census *census, const struct snapshot_reclaimed *leak)
{
    static const enum node_kind kinds[SNAPSHOT_LEAK_KINDS] = { [SNAPSHOT_DIRECT] = NODE_DIRECT,
                                                               [SNAPSHOT_INDIRECT] = NODE_INDIRECT,
                                                               [SNAPSHOT_CYCLE] = NODE_CYCLE };
    struct tally *tally = &census->stacks[leak->stack][kinds[leak->leak_kind]];
    struct amount amount = { leak->blocks, leak->bytes };
    amount_add(&tally->counted, amount);
    amount_add(&census->lost, amount);
    amount_add(&census->reclaimed, amount);
    tally->unseen_blocks += (double)size_excess(leak->estimated_blocks, leak->blocks);
    tally->unseen_bytes += (double)size_excess(leak->estimated_bytes, leak->bytes);
}

struct census census_take(const struct snapshot *snapshot, const uint32_t *excluded)
{
    struct census census = { .stacks = array_new(snapshot->stacks.count, sizeof *census.stacks) };
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        enum node_kind kind = snapshot->kinds[block];
        if (kind != NODE_REACHABLE && excluded && excluded[block])
            continue;
        uint32_t stack = snapshot->stack_numbers[block];
        struct tally *tally = &census.stacks[stack][kind];
        count_block(tally, snapshot->sizes[block], stack ? snapshot->process.sample : 0);
        if (!tally->example)
            tally->example = snapshot->addresses[block];
        amount_add(kind == NODE_REACHABLE ? &census.reachable : &census.lost,
                   (struct amount){ 1, snapshot->sizes[block] });
    }
    for (size_t index = 0; index < snapshot->reclaimed.count; index++)
        count_reclaimed(&census, &snapshot->reclaimed.items[index]);
    return census;
}

struct amount census_program_reachable(struct amount all, const struct snapshot *snapshot)
{
    for (const struct snapshot_root *root = snapshot->roots;
         root < snapshot->roots + snapshot->root_count; root++) {
        if (root->kind == SNAPSHOT_ROOT_RUNTIME && !snapshot->stack_numbers[root->block])
            all = (struct amount){ size_excess(all.blocks, 1),
                                   size_excess(all.bytes, snapshot->sizes[root->block]) };
    }
    return all;
}

static uint64_t whole(double estimate)
{
    return (uint64_t)llround(fmin(estimate, ESTIMATE_MOST));
}

struct amount tally_estimate(const struct tally *tally)
{
    return (struct amount){ tally->counted.blocks + whole(tally->unseen_blocks),
                            tally->counted.bytes + whole(tally->unseen_bytes) };
}

/* Takes the fraction `part / *parts` of what is left, so that the last part leaves nothing. */
static uint64_t take_share(uint64_t *left, double part, double *parts)
{
    uint64_t share =
        part > 0 ? size_min(whole((double)*left * part / fmax(*parts, part)), *left) : 0;
    *parts -= part;
    *left -= share;
    return share;
}

static void share_out(struct census *census, size_t stack_count, enum node_kind kind)
{
    struct amount *left = &census->stacks[0][kind].counted;
    double blocks = 0;
    double bytes = 0;
    for (size_t stack = 1; stack < stack_count; stack++) {
        blocks += census->stacks[stack][kind].unseen_blocks;
        bytes += census->stacks[stack][kind].unseen_bytes;
    }
    /* Then the samples are too few to speak for all, and the rest stays without a stack. */
    if ((double)left->bytes > SHORTFALL_MOST * bytes) {
        blocks = fmax((double)left->blocks, blocks * (double)left->bytes / fmax(bytes, 1));
        bytes = (double)left->bytes;
    }
    for (size_t stack = 1; stack < stack_count; stack++) {
        struct tally *tally = &census->stacks[stack][kind];
        tally->counted.blocks += take_share(&left->blocks, tally->unseen_blocks, &blocks);
        tally->counted.bytes += take_share(&left->bytes, tally->unseen_bytes, &bytes);
        tally->unseen_blocks = tally->unseen_bytes = 0;
    }
}

void census_share_out(struct census *census, const struct snapshot *snapshot)
{
    for (enum node_kind kind = 0; kind < NODE_KIND_COUNT && snapshot->process.sample; kind++)
        share_out(census, snapshot->stacks.count, kind);
}

struct amount_label amount_label(struct amount amount)
{
    struct amount_label label;
    char scaled[sizeof(struct label) + sizeof " ()"] = "";
    if (amount.bytes >= SCALED_BYTES_LEAST)
        snprintf(scaled, sizeof scaled, " (%s)", bytes_label((double)amount.bytes).text);
    snprintf(label.text, sizeof label.text, "%lu byte%s%s in %lu block%s", amount.bytes,
             plural(amount.bytes, "s"), scaled, amount.blocks, plural(amount.blocks, "s"));
    return label;
}
