/* `besom why`: what keeps one block alive, or the blocks that one function allocated. */
#include "explain/why_path.h"
#include "support/progress.h"
#include "support/subcommand.h"
#include "support/support.h"
#include "support/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HOLDERS_SHOWN = 5 };

struct question {
    struct snapshot snapshot;
    bool *chosen; /* for each block */
    struct amount reachable, lost;
    struct holders holders;
    struct amount together; /* what the reachable ones retain */
    uint32_t lost_example;  /* one in a cycle, if any is */
};

static void choose(struct question *question, uint32_t block)
{
    const uint8_t *kinds = question->snapshot.kinds;
    bool is_lost = kinds[block] != NODE_REACHABLE;
    bool is_first_cycle = kinds[block] == NODE_CYCLE && kinds[question->lost_example] != NODE_CYCLE;
    if (is_lost && (!question->lost.blocks || is_first_cycle))
        question->lost_example = block;
    question->chosen[block] = true;
    amount_add(is_lost ? &question->lost : &question->reachable,
               (struct amount){ 1, question->snapshot.sizes[block] });
}

static bool choose_by_function(struct question *question, const char *name)
{
    struct snapshot *snapshot = &question->snapshot;
    enum { UNTRIED, MATCHES, DIFFERS };
    uint8_t *verdicts = array_new(snapshot->stacks.count, sizeof *verdicts);
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        uint32_t stack = snapshot->stack_numbers[block];
        if (verdicts[stack] == UNTRIED) {
            progress_step("naming the functions of stack %u", stack);
            verdicts[stack] =
                call_stack_has_function(snapshot_stack(snapshot, stack), name) ? MATCHES : DIFFERS;
        }
        if (verdicts[stack] == MATCHES)
            choose(question, block);
    }
    free(verdicts);
    return question->reachable.blocks || question->lost.blocks;
}

/* What would be lost if all the chosen blocks were, they included. They may share much that no one
 * of them dominates. */
static struct amount retained_together(const struct question *question)
{
    enum { STILL_REACHED = 1 };
    const struct snapshot *snapshot = &question->snapshot;
    uint32_t *labels = array_new(snapshot->graph.node_count, sizeof *labels);
    for (uint32_t block = 0; block < snapshot->block_count; block++)
        labels[block] = question->chosen[block] ? NO_NODE : 0;
    labels[snapshot->block_count] = STILL_REACHED;
    graph_spread(&snapshot->graph, labels);
    struct amount retained = { 0 };
    for (uint32_t block = 0; block < snapshot->block_count; block++) {
        if (snapshot->kinds[block] == NODE_REACHABLE && labels[block] != STILL_REACHED)
            amount_add(&retained, (struct amount){ 1, snapshot->sizes[block] });
    }
    free(labels);
    return retained;
}

static void *study_chosen(void *context)
{
    struct question *question = context;
    question->holders = holders_find(&question->snapshot, question->chosen);
    question->together = retained_together(question);
    return NULL;
}

/* Both jobs only read the graph, and mostly wait for memory, so they run side by side. Returns
 * what each block retains. */
static uint64_t *study(struct question *question)
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, study_chosen, question);
    if (errno)
        FAIL_WITH_ERRNO("cannot start a thread");
    uint64_t *retained = snapshot_retained(&question->snapshot);
    pthread_join(thread, NULL);
    progress_end();
    return retained;
}

static void explain_reachable(struct question *question)
{
    uint64_t *retained = study(question);
    struct holders holders = question->holders;
    struct amount together = question->together;
    bool is_one = question->reachable.blocks + question->lost.blocks == 1;
    if (is_one)
        printf("It is reachable, and retains %s.\n", amount_label(together).text);
    else
        printf("Reachable: %s, which together retain %s.\n", amount_label(question->reachable).text,
               amount_label(together).text);
    for (size_t index = 0; index < size_min(holders.count, MOST_HOLDERS_SHOWN); index++) {
        if (is_one)
            puts("\nThe shortest path to it:");
        else
            printf("\n%s root holds %s. The shortest path to the nearest:\n",
                   index ? "Another" : "One", amount_label(holders.items[index]->held).text);
        holder_print_path(holders.items[index], &question->snapshot, retained);
    }
    size_t hidden = size_excess(holders.count, MOST_HOLDERS_SHOWN);
    if (hidden)
        printf("\nThe rest is held by %zu more root%s.\n", hidden, plural(hidden, "s"));
    free(retained);
    holders_free(holders);
}

static void explain_lost_block(struct snapshot *snapshot, uint32_t block)
{
    if (snapshot->kinds[block] == NODE_DIRECT) {
        puts("It is lost: no root leads to it, and nothing points to it.");
    } else if (snapshot->kinds[block] == NODE_CYCLE) {
        puts("It is lost, in a cycle to which no root leads:");
        cycle_print(snapshot, block);
    } else {
        uint32_t source = 0;
        while (!graph_has_edge(&snapshot->graph, source, block))
            source++;
        char *origin = block_origin(snapshot, source);
        puts("It is lost: no root leads to it. Only lost blocks point to it, such as");
        text_print(stdout, "    %#lx, from %s\n", snapshot->addresses[source], origin);
        free(origin);
    }
}

static void explain_block(struct question *question, uint32_t block)
{
    struct snapshot *snapshot = &question->snapshot;
    const struct call_stack *stack = snapshot_stack(snapshot, snapshot->stack_numbers[block]);
    choose(question, block);
    progress_end();
    printf("The block at %#lx has %lu byte%s%s%s:\n", snapshot->addresses[block],
           snapshot->sizes[block], plural(snapshot->sizes[block], "s"),
           stack->allocator ? ", from " : "", stack->allocator ? stack->allocator : "");
    call_stack_print(stack, stdout);
    putchar('\n');
    if (question->lost.blocks)
        explain_lost_block(snapshot, block);
    else
        explain_reachable(question);
}

static void explain_function(struct question *question, const char *name)
{
    struct amount all = question->reachable;
    amount_add(&all, question->lost);
    progress_end();
    text_print(stdout, "Allocated under %s: %s%s.\n", name, amount_label(all).text,
               question->snapshot.process.sample ? ", counting only those sampled" : "");
    if (question->lost.blocks)
        printf("Lost, since no root leads there: %s, such as %#lx.\n",
               amount_label(question->lost).text,
               question->snapshot.addresses[question->lost_example]);
    if (question->lost.blocks && question->snapshot.kinds[question->lost_example] == NODE_CYCLE) {
        puts("That one is in a cycle:");
        cycle_print(&question->snapshot, question->lost_example);
    }
    if (question->reachable.blocks)
        explain_reachable(question);
}

/* No function's name starts with a digit. */
static bool parse_address(const char *text, uint64_t *address)
{
    char *end;
    *address = strtoull(text, &end, 16);
    return *text >= '0' && *text <= '9' && !*end;
}

static int run(const struct arguments *arguments)
{
    const char *path = arguments->files.items[0];
    const char *subject = arguments->files.items[1];
    struct call_stacks names = { .symbols = symbols_new() };
    struct question question = { 0 };
    snapshot_load(&question.snapshot, &names, path);
    question.chosen = array_new(question.snapshot.block_count, sizeof *question.chosen);

    uint64_t address;
    bool is_address = parse_address(subject, &address);
    uint32_t block = is_address ? snapshot_block_at(&question.snapshot, address) : NO_NODE;
    if (block != NO_NODE) {
        explain_block(&question, block);
    } else if (!is_address && choose_by_function(&question, subject)) {
        explain_function(&question, subject);
    } else {
        progress_end();
        if (is_address)
            FAIL("no block in %s holds the address %#lx", path, address);
        FAIL("no block in %s was allocated under a function called '%s'%s", path, subject,
             question.snapshot.stacks.count > 1 ? "" : "; the process recorded no stacks");
    }
    free(question.chosen);
    snapshot_free(&question.snapshot);
    call_stacks_free(&names);
    return EXIT_SUCCESS;
}

const struct subcommand why_subcommand = {
    .name = "why",
    .summary = "show what keeps a block alive",
    .description =
        "Prints the shortest path from a root to the block that holds ADDRESS, in hex, or to the\n"
        "blocks with FUNCTION anywhere in their allocation stacks, and how much they retain.\n",
    .files = "SNAPSHOT ADDRESS-OR-FUNCTION",
    .file_count = 2,
    .run = run,
};
