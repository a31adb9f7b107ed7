/* `besom diff`: what each allocation site gained or gave up between two snapshots. */
#include "snapshot/census.h"
#include "support/progress.h"
#include "support/subcommand.h"
#include "support/support.h"
#include "support/units.h"

#include <math.h>
#include <stdlib.h>

enum { OLD, NEW };
enum state { LOST, REACHABLE, STATE_COUNT };
enum { MOST_SITES_SHOWN = 20 };

struct change {
    const struct call_stack *stack;
    struct amount amounts[2]; /* old and new */
};

struct changes {
    struct change *items; /* by the number of their stack, until they are sorted */
    size_t count;
    struct change total;
};

struct diff {
    struct changes states[STATE_COUNT];
    struct snapshot_process processes[2];
    double seconds; /* between them; 0 unless they are of one run, in order */
};

static int64_t bytes_gained(const struct change *change)
{
    return (int64_t)(change->amounts[NEW].bytes - change->amounts[OLD].bytes);
}

static int64_t blocks_gained(const struct change *change)
{
    return (int64_t)(change->amounts[NEW].blocks - change->amounts[OLD].blocks);
}

static int compare_most_gained_first(const void *left, const void *right)
{
    const struct change *first = left;
    const struct change *second = right;
    int order = COMPARE(bytes_gained(second), bytes_gained(first));
    return order ? order : COMPARE(blocks_gained(second), blocks_gained(first));
}

static void count(struct changes *changes, const struct call_stack *stack, int side,
                  struct amount amount)
{
    while (changes->count <= stack->number)
        ARRAY_APPEND(changes, (struct change){ 0 });
    changes->items[stack->number].stack = stack;
    amount_add(&changes->items[stack->number].amounts[side], amount);
}

/* Under sampling, a site's estimate depends on its own blocks alone, so one that has not changed
 * shows no change. */
static void add_snapshot(struct diff *diff, struct call_stacks *names, const char *path, int side)
{
    struct snapshot snapshot;
    snapshot_load(&snapshot, names, path);
    struct census census = census_take(&snapshot, NULL);
    for (uint32_t stack = snapshot.process.sample ? 1 : 0; stack < snapshot.stacks.count; stack++) {
        progress_step("naming the functions of stack %u", stack);
        for (enum node_kind kind = 0; kind < NODE_KIND_COUNT; kind++) {
            if (census.stacks[stack][kind].counted.blocks)
                count(&diff->states[kind == NODE_REACHABLE ? REACHABLE : LOST],
                      snapshot_stack(&snapshot, stack), side,
                      tally_estimate(&census.stacks[stack][kind]));
        }
    }
    diff->states[LOST].total.amounts[side] = census.lost;
    diff->states[REACHABLE].total.amounts[side] =
        census_program_reachable(census.reachable, &snapshot);
    diff->processes[side] = snapshot.process;
    free(census.stacks);
    snapshot_free(&snapshot);
}

static void print_change(const struct diff *diff, const char *state, const struct change *change)
{
    double bytes = (double)bytes_gained(change);
    char sign = bytes < 0 ? '-' : '+';
    printf("%s: %+ld bytes", state, bytes_gained(change));
    if (fabs(bytes) >= SCALED_BYTES_LEAST)
        printf(" (%c%s)", sign, bytes_label(fabs(bytes)).text);
    printf(" in %+ld blocks", blocks_gained(change));
    if (diff->seconds > 0)
        printf(", %c%s/s", sign, bytes_label(fabs(bytes) / diff->seconds).text);
    printf("; now %s\n", amount_label(change->amounts[NEW]).text);
}

static void print_sites(const struct diff *diff, const char *state, struct changes *changes)
{
    ARRAY_SORT(changes, compare_most_gained_first);
    size_t changed = 0;
    for (size_t index = 0; index < changes->count; index++) {
        const struct change *change = &changes->items[index];
        if ((bytes_gained(change) || blocks_gained(change)) && changed++ < MOST_SITES_SHOWN) {
            print_change(diff, state, change);
            call_stack_print(change->stack, stdout);
            putchar('\n');
        }
    }
    size_t hidden = size_excess(changed, MOST_SITES_SHOWN);
    if (hidden)
        printf("%s: %zu more site%s grew less, or shrank.\n\n", state, hidden, plural(hidden, "s"));
}

static void print_heading(struct diff *diff)
{
    const struct snapshot_process *old = &diff->processes[OLD];
    const struct snapshot_process *new = &diff->processes[NEW];
    if (old->id != new->id || old->started != new->started) {
        printf("From process %u to process %u, which is another run, so there are no rates:\n\n",
               old->id, new->id);
    } else if (new->taken < old->taken) {
        printf("In process %u, backwards in time, since the first snapshot is the newer:\n\n",
               new->id);
    } else {
        diff->seconds = (double)(new->taken - old->taken) / 1e9;
        printf("In process %u, over %s:\n\n", new->id,
               duration_label((int64_t)(new->taken - old->taken)).text);
    }
}

static int run(const struct arguments *arguments)
{
    struct call_stacks names = { .symbols = symbols_new() };
    struct diff diff = { 0 };
    add_snapshot(&diff, &names, arguments->files.items[OLD], OLD);
    add_snapshot(&diff, &names, arguments->files.items[NEW], NEW);
    progress_end();

    print_heading(&diff);
    print_sites(&diff, "Lost", &diff.states[LOST]);
    print_sites(&diff, "Still reachable", &diff.states[REACHABLE]);
    print_change(&diff, "All that is lost", &diff.states[LOST].total);
    print_change(&diff, "All that is still reachable", &diff.states[REACHABLE].total);
    if (diff.processes[OLD].sample || diff.processes[NEW].sample)
        puts("Stacks were sampled, so sites are estimates; totals are not.");
    free(diff.states[LOST].items);
    free(diff.states[REACHABLE].items);
    call_stacks_free(&names);
    return EXIT_SUCCESS;
}

const struct subcommand diff_subcommand = {
    .name = "diff",
    .summary = "show what grew between two snapshots",
    .description =
        "Shows the growth of each allocation site from the snapshot OLD to NEW, in all and\n"
        "per second. Memory that is lost is kept apart from memory that is still reachable.\n",
    .files = "OLD NEW",
    .file_count = 2,
    .run = run,
};
