/* `besom audit`: each process writes what it finds in a shared ledger, and this gives the verdict.
 */
#include "audit/audit_findings.h"
#include "audit/audit_gaps.h"
#include "support/subcommand.h"
#include "support/support.h"
#include "support/text.h"

#include <stdlib.h>

enum verdict { VERDICT_PASSED, VERDICT_UNCHECKED, VERDICT_UNSAFE };

static void print_coverage(const struct ledger *ledger)
{
    size_t checks = ledger->checks;
    size_t processes = ledger->processes;
    fprintf(stderr, "besom audit: no findings in %zu check%s of %zu process%s.\n", checks,
            plural(checks, "s"), processes, plural(processes, "es"));
}

static void print_gaps(const struct ledger *ledger, struct gaps *gaps, const char *program)
{
    size_t count = gaps_total(gaps);
    if (ledger->findings)
        fprintf(stderr,
                "besom audit: there may be more, since %zu process%s not checked in full:\n", count,
                count == 1 ? " was" : "es were");
    else if (ledger->checks)
        text_print(stderr,
                   "besom audit: %s is not known to be safe. There were no findings, but %zu "
                   "process%s not checked in full:\n",
                   program, count, count == 1 ? " was" : "es were");
    else
        text_print(stderr,
                   "besom audit: nothing could be checked, so this says nothing about %s:\n",
                   program);
    gaps_print(gaps);
}

static void print_skips(size_t count, const char *reason)
{
    text_print(stderr, "besom audit: %zu check%s had to be skipped: %s.\n", count,
               plural(count, "s"), reason);
}

static void print_remarks(const struct ledger *ledger)
{
    size_t unexplained = ledger->skips;
    for (size_t index = 0; index < LEDGER_REMARKS; index++) {
        const struct ledger_remark *remark = &ledger->remarks[index];
        if (remark->kind == REMARK_SKIP && remark->count) {
            print_skips(remark->count, remark->text);
            unexplained = size_excess(unexplained, remark->count);
        } else if (remark->kind == REMARK_RING) {
            text_print(stderr,
                       "besom audit: %s set up an io_uring. A pointer that only a request holds is "
                       "hidden in the kernel, and the audit may not see its block used.\n",
                       remark->text);
        }
    }
    if (unexplained)
        print_skips(unexplained, "there was no room to record why");
}

static enum verdict report(const struct family *family)
{
    struct processes running = family_running(family);
    struct ledger *ledger = segment_copy(family->segment);
    struct gaps gaps = gaps_find(ledger, family, running);
    enum verdict verdict = ledger->findings    ? VERDICT_UNSAFE
                           : gaps_total(&gaps) ? VERDICT_UNCHECKED
                                               : VERDICT_PASSED;
    if (verdict == VERDICT_PASSED)
        print_coverage(ledger);
    if (verdict == VERDICT_UNSAFE) {
        text_print(stderr, "besom audit: %s is NOT safe to collect.\n", family->program);
        audit_findings_print(ledger);
    }
    if (gaps_total(&gaps))
        print_gaps(ledger, &gaps, family->program);
    print_remarks(ledger);
    gaps_free(&gaps);
    free(ledger);
    free(running.items);
    return verdict;
}

/* A report that cannot be written must not cost the exit status. */
static void survive_failed_writes(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static int run(const struct arguments *arguments)
{
    struct segment segment = segment_create(arguments->program[0]);
    struct family family = family_start(arguments->program, segment);
    while (family_wait(&family)) {
        text_print(stderr, "besom audit: still waiting for %s. The verdict so far:\n",
                   family.program);
        report(&family);
    }
    survive_failed_writes();
    enum verdict verdict = report(&family);
    family_free(&family);
    if (verdict == VERDICT_UNSAFE)
        return EXIT_AUDIT_FINDINGS;
    /* A program that was not checked must not pass. */
    return verdict == VERDICT_PASSED || family.first.status ? launch_mirror(family.first)
                                                            : EXIT_OWN_ERROR;
}

const struct subcommand audit_subcommand = {
    .name = "audit",
    .summary = "find out whether a program is safe to collect",
    .description =
        "Runs PROGRAM, collecting often but reclaiming nothing, and reports the blocks that were\n"
        "judged unreachable but were still in use. Under `besom run`, with the same options, the\n"
        "program would have lost them. It waits for every process that PROGRAM starts. Exits 24\n"
        "if there are any, else as the program did, but 125 for 0 if a process was not checked.\n",
    .run = run,
};
