#include "audit/audit_findings.h"

#include "audit/audit_stacks.h"
#include "support/support.h"

#include <stdlib.h>

enum { MOST_GROUPS_SHOWN = 20 };

static const char *const event_meanings[EVENT_COUNT] = {
    [EVENT_FREED] = "later freed",       [EVENT_CHANGED] = "later changed",
    [EVENT_REACHED] = "reachable again", [EVENT_POINTED_PAST] = "held by its end",
    [EVENT_TAGGED] = "held with a tag",
};

static const char *const advice[CURE_COUNT] = {
    [CURE_PLAIN_POINTER] =
        "Find where pointers to such blocks are XORed, compressed or kept outside the process.\n"
        "Call besom_pin(block) before hiding one, or keep a plain pointer to it as well.\n"
        "If the source hides none, the optimizer may have: with gcc, build with -fno-ivopts.\n",
    [CURE_PAST_END] =
        "The only pointer to a block from malloc was one past its end, and lay in another block.\n"
        "Run it with past_end=on, which is the default.\n",
    [CURE_SPARE_BYTE] =
        "The only pointer to a block from besom.h was one past its end, and lay in another block.\n"
        "Ask for one byte more, or keep a pointer into the block as well.\n",
    [CURE_ANY_TAG] =
        "A word with a tag in its top bits pointed deep into a large block, where only NaN boxes "
        "and\n"
        "one-byte tags count. If the program tags its pointers so, run it with any_tag=on.\n",
};

/* The ledger's groups that read the same, whichever process they came from. */
struct group {
    const struct ledger_group *example;
    const struct call_stack *stack;
    size_t count;
};

struct groups {
    struct group *items;
    size_t count;
};

static int compare_identity(const void *left, const void *right)
{
    const struct group *first = left;
    const struct group *second = right;
    if (first->stack != second->stack)
        return COMPARE(first->stack->number, second->stack->number);
    return first->example->event != second->example->event
               ? COMPARE(first->example->event, second->example->event)
               : COMPARE(first->example->size, second->example->size);
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct group *first = left;
    const struct group *second = right;
    return first->count != second->count ? COMPARE(second->count, first->count)
                                         : compare_identity(first, second);
}

static struct groups read_groups(struct audit_stacks *stacks)
{
    struct groups groups = { 0 };
    for (size_t index = 0; index < LEDGER_GROUPS; index++) {
        const struct ledger_group *group = &stacks->ledger->groups[index];
        if (group->count && group->event < EVENT_COUNT)
            ARRAY_APPEND(&groups, (struct group){ group, audit_stacks_find(stacks, group->stack),
                                                  group->count });
    }
    return groups;
}

static void merge(struct groups *groups)
{
    ARRAY_SORT(groups, compare_identity);
    size_t kept = 0;
    for (size_t index = 0; index < groups->count; index++) {
        if (kept && compare_identity(&groups->items[kept - 1], &groups->items[index]) == 0)
            groups->items[kept - 1].count += groups->items[index].count;
        else
            groups->items[kept++] = groups->items[index];
    }
    groups->count = kept;
}

static void print_group(const struct group *group)
{
    const struct ledger_group *example = group->example;
    fprintf(stderr, "  %10zu %12lu   %-16s %#lx in process %d\n", group->count, example->size,
            event_meanings[example->event], example->example_address, example->example_process);
    if (group->stack->count)
        call_stack_print(group->stack, stderr);
}

static void print_table(const struct groups *groups, size_t findings)
{
    fprintf(stderr,
            "It used blocks to which it held no pointer that the collector can see:\n\n"
            "  %10s %12s   %-16s %s\n",
            "blocks", "bytes each", "what happened", "for example");
    for (size_t index = 0; index < groups->count; index++) {
        if (index < MOST_GROUPS_SHOWN)
            print_group(&groups->items[index]);
        findings = size_excess(findings, groups->items[index].count);
    }
    if (groups->count > MOST_GROUPS_SHOWN)
        fprintf(stderr, "  and %zu smaller groups\n", groups->count - MOST_GROUPS_SHOWN);
    if (findings)
        fprintf(stderr, "  and %zu block%s that there was no room to describe\n", findings,
                plural(findings, "s"));
}

static void print_advice(const struct ledger *ledger)
{
    for (size_t cure = CURE_COUNT; cure-- > 0;)
        if (ledger->findings_by_cure[cure])
            fprintf(stderr, "\n%s", advice[cure]);
}

void audit_findings_print(const struct ledger *ledger)
{
    struct audit_stacks stacks = audit_stacks_new(ledger);
    struct groups groups = read_groups(&stacks);
    merge(&groups);
    ARRAY_SORT(&groups, compare_largest_first);
    print_table(&groups, ledger->findings);
    print_advice(ledger);
    free(groups.items);
    audit_stacks_free(&stacks);
}
