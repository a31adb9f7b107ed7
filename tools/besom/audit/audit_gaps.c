#include "audit/audit_gaps.h"

#include "launch/inspect.h"
#include "support/support.h"
#include "support/text.h"

#include <stdlib.h>

enum { MOST_LINES_SHOWN = 20 };

/* What the file says comes first: a right environment would not have helped. */
static char *why_not_started(const struct ledger_entry *entry, int fatal_signal)
{
    char *obstacle = inspect_obstacle(entry->path);
    if (obstacle)
        return obstacle;
    if (entry->reason[0])
        return text_format("%s", entry->reason);
    if (fatal_signal)
        return text_format("it died of signal %d (%s) before Besom started in it", fatal_signal,
                           strsignal(fatal_signal));
    return text_format(
        "Besom never reported from it: it was killed at once, could not load the "
        "library, or is kept from System V shared memory by a namespace or a filter");
}

static char *why_owing(const struct ledger_entry *entry, int fatal_signal)
{
    if (entry->reason[0])
        return text_format("checks were skipped: %s", entry->reason);
    if (fatal_signal)
        return text_format("it allocated, and died of signal %d (%s) before the next check",
                           fatal_signal, strsignal(fatal_signal));
    return text_format("it allocated, and was killed or left by an inline system call before the "
                       "next check");
}

/* NULL if there was nothing to check. */
static char *why_unchecked(const struct ledger_entry *entry, const struct family *family)
{
    struct entry_status status = entry->status;
    int fatal_signal = family_fatal_signal(family, status.process);
    switch (status.state) {
    case ENTRY_STARTING:
        return why_not_started(entry, fatal_signal);
    case ENTRY_OWING:
        return why_owing(entry, fatal_signal);
    case ENTRY_FOREIGN:
        return text_format("it has its own malloc");
    case ENTRY_FREE:
    case ENTRY_FILLING:
    case ENTRY_SETTLED:
        return NULL;
    default:
        return text_format("its entry in the audit's shared memory was overwritten");
    }
}

struct gaps gaps_find(const struct ledger *ledger, const struct family *family,
                      struct processes running)
{
    struct gaps gaps = { .unlisted = ledger->unlisted_processes + ledger->unlisted_programs };
    for (size_t index = 0; index < running.count; index++)
        ARRAY_APPEND(&gaps,
                     (struct gap){ running.items[index], family_name_of(running.items[index]),
                                   text_format("it is still running") });
    for (size_t index = 0; index < LEDGER_ENTRIES; index++) {
        const struct ledger_entry *entry = &ledger->entries[index];
        struct entry_status status = entry->status;
        char *reason =
            processes_contain(running, status.process) ? NULL : why_unchecked(entry, family);
        if (reason)
            ARRAY_APPEND(&gaps,
                         (struct gap){ status.process, text_format("%s", entry->path), reason });
    }
    return gaps;
}

static int compare_texts(const struct gap *first, const struct gap *second)
{
    int order = strcmp(first->program, second->program);
    return order ? order : strcmp(first->reason, second->reason);
}

static int compare_gaps(const void *left, const void *right)
{
    const struct gap *first = left;
    const struct gap *second = right;
    int order = compare_texts(first, second);
    return order ? order : COMPARE(first->process, second->process);
}

static void print_line(const struct gap *gap, size_t alike)
{
    fputs("  ", stderr);
    if (gap->process)
        fprintf(stderr, "process %d", gap->process);
    else
        fputs("a process", stderr);
    if (alike > 1)
        fprintf(stderr, " and %zu more", alike - 1);
    if (gap->program[0])
        text_print(stderr, " (%s)", gap->program);
    text_print(stderr, ": %s\n", gap->reason);
}

void gaps_print(struct gaps *gaps)
{
    ARRAY_SORT(gaps, compare_gaps);
    size_t next = 0;
    for (size_t lines = 0; next < gaps->count && lines < MOST_LINES_SHOWN; lines++) {
        size_t first = next;
        while (next < gaps->count && compare_texts(&gaps->items[first], &gaps->items[next]) == 0)
            next++;
        print_line(&gaps->items[first], next - first);
    }
    if (next < gaps->count)
        fprintf(stderr, "  and %zu more\n", gaps->count - next);
    if (gaps->unlisted)
        fprintf(stderr, "  and %zu that there was no room to describe\n", gaps->unlisted);
}

void gaps_free(struct gaps *gaps)
{
    for (size_t index = 0; index < gaps->count; index++) {
        free(gaps->items[index].program);
        free(gaps->items[index].reason);
    }
    free(gaps->items);
}
