/* `besom audit`: the library logs what it finds, one JSON object a line, and this sums it up. */
#include "audit/audit_stacks.h"
#include "launch/launch.h"
#include "support/files.h"
#include "support/subcommand.h"
#include "support/support.h"

#include <jansson.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_GROUPS_SHOWN = 20 };

static const struct event {
    const char *name, *meaning;
} finding_events[] = {
    { "freed", "later freed" },
    { "changed", "later changed" },
    { "reached", "reachable again" },
};

/* The findings of one event on blocks of one size and allocation stack. */
struct group {
    const struct event *event;
    long long size;
    const struct call_stack *stack;
    size_t count;
    long long example_process;
    unsigned long long example_address;
};

struct audit {
    size_t processes, checks, skipped, findings, unreadable;
    struct audit_stacks stacks;
    void *index; /* a search tree of the groups */
    struct {
        struct group **items;
        size_t count;
    } groups;
};

static int compare_identity(const void *left, const void *right)
{
    const struct group *first = left;
    const struct group *second = right;
    if (first->stack != second->stack)
        return COMPARE(first->stack->number, second->stack->number);
    return first->event != second->event ? COMPARE(first->event, second->event)
                                         : COMPARE(first->size, second->size);
}

static int compare_largest_first(const void *left, const void *right)
{
    const struct group *first = *(struct group *const *)left;
    const struct group *second = *(struct group *const *)right;
    return first->count != second->count ? COMPARE(second->count, first->count)
                                         : compare_identity(first, second);
}

static void count_finding(struct audit *audit, const struct group *finding)
{
    struct group **known = tfind(finding, &audit->index, compare_identity);
    struct group *group = known ? *known : must_have(malloc(sizeof *group));
    if (!known) {
        *group = *finding;
        must_have(tsearch(group, &audit->index, compare_identity));
        ARRAY_APPEND(&audit->groups, group);
    }
    group->count++;
    audit->findings++;
}

static bool take_finding(struct audit *audit, const char *name, json_t *record)
{
    struct group finding = { 0 };
    for (size_t index = 0; index < COUNT_OF(finding_events); index++) {
        if (strcmp(name, finding_events[index].name) == 0)
            finding.event = &finding_events[index];
    }
    const char *address;
    json_int_t stack = 0;
    if (!finding.event ||
        json_unpack(record, "{sI ss sI s?I}", "pid", &finding.example_process, "address", &address,
                    "size", &finding.size, "stack", &stack) != 0)
        return false;
    finding.example_address = strtoull(address, NULL, 16);
    finding.stack = audit_stacks_find(&audit->stacks, finding.example_process, stack);
    count_finding(audit, &finding);
    return true;
}

static void take_record(struct audit *audit, json_t *record)
{
    const char *name = "";
    json_unpack(record, "{ss}", "event", &name);
    if (strcmp(name, "started") == 0) {
        audit->processes++;
        audit_stacks_forget(&audit->stacks, json_integer_value(json_object_get(record, "pid")));
    } else if (strcmp(name, "checked") == 0) {
        audit->checks++;
    } else if (strcmp(name, "skipped") == 0) {
        audit->skipped++;
    } else if (strcmp(name, "frame") == 0) {
        audit->unreadable += !audit_stacks_take_frame(&audit->stacks, record);
    } else {
        audit->unreadable += !take_finding(audit, name, record);
    }
}

static void read_log(struct audit *audit, const char *path)
{
    FILE *log = fopen(path, "re");
    if (!log)
        FAIL_WITH_ERRNO("cannot read the audit's log %s", path);
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, log) > 0;) {
        json_t *record = json_loads(line, 0, NULL);
        take_record(audit, record);
        json_decref(record);
    }
    free(line);
    fclose(log);
}

static void print_findings(struct audit *audit, const char *program)
{
    fprintf(stderr,
            "besom audit: %s is NOT safe to collect.\n"
            "It used blocks to which it held no pointer that the collector can see:\n\n"
            "  %10s %12s   %-16s %s\n",
            program, "blocks", "bytes each", "what happened", "for example");
    ARRAY_SORT(&audit->groups, compare_largest_first);
    size_t shown = size_min(audit->groups.count, MOST_GROUPS_SHOWN);
    for (size_t index = 0; index < shown; index++) {
        const struct group *group = audit->groups.items[index];
        fprintf(stderr, "  %10zu %12lld   %-16s %#llx in process %lld\n", group->count, group->size,
                group->event->meaning, group->example_address, group->example_process);
        if (group->stack->count)
            call_stack_print(group->stack, stderr);
    }
    if (audit->groups.count > shown)
        fprintf(stderr, "  and %zu smaller groups\n", audit->groups.count - shown);
    fputs(
        "\nFind where pointers to such blocks are XORed, compressed or kept outside the process.\n"
        "Call besom_pin(block) before hiding one, or keep a plain pointer to it as well.\n",
        stderr);
}

static void print_report(struct audit *audit, const char *program)
{
    if (audit->findings)
        print_findings(audit, program);
    else if (!audit->checks)
        fprintf(stderr,
                "besom audit: nothing could be checked, so this says nothing about %s: %s.\n",
                program,
                !audit->processes ? "no process used Besom's heap"
                : audit->skipped  ? "every check had to be skipped"
                                  : "it ended before the first check");
    else
        fprintf(stderr, "besom audit: no findings in %zu check%s of %zu process%s.\n",
                audit->checks, plural(audit->checks, "s"), audit->processes,
                plural(audit->processes, "es"));
    if (audit->checks && audit->skipped)
        fprintf(stderr, "besom audit: %zu more had to be skipped.\n", audit->skipped);
    if (audit->unreadable)
        fprintf(stderr, "besom audit: %zu line%s of the log could not be read; is %s full?\n",
                audit->unreadable, plural(audit->unreadable, "s"), scratch_directory());
}

static int run(const struct arguments *arguments)
{
    char *log = text_format("%s/audit", scratch_directory());
    file_close(file_create(log), log);
    setenv(OPTIONS_AUDIT_VARIABLE, log, 1);
    struct outcome outcome = launch_and_wait(arguments->program);

    struct audit audit = { .stacks.names.symbols = symbols_new() };
    read_log(&audit, log);
    print_report(&audit, arguments->program[0]);
    tdestroy(audit.index, free);
    free(audit.groups.items);
    audit_stacks_free(&audit.stacks);
    free(log);
    return audit.findings ? EXIT_AUDIT_FINDINGS : launch_mirror(outcome);
}

const struct subcommand audit_subcommand = {
    .name = "audit",
    .summary = "find out whether a program is safe to collect",
    .description =
        "Runs PROGRAM, collecting often but reclaiming nothing, and reports the blocks that were\n"
        "judged unreachable and later freed, changed or reached again. Under `besom run` the\n"
        "program would have lost them. Exits 24 if there are any, else as the program did.\n",
    .run = run,
};
