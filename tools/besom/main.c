/* The besom command: finds the subcommand and hands it its arguments.
 *
 * Each folder includes only those above it:
 *
 *   support       arguments, files, text, units and progress
 *   page          self-contained HTML pages
 *   launch        starting a program under Besom; `besom run`
 *   symbols       from addresses to named call stacks
 *   suppressions  LeakSanitizer's and Valgrind's files
 *   snapshot      reading a snapshot and analysing its graph; `besom snapshot`
 *   control       `besom status` and `besom control`
 *   audit         `besom audit`
 *   pauses        `besom pauses`, and the traces that it reads
 *   leaks         `besom leaks`
 *   profile       `besom profile`
 *   explain       `besom why` and `besom diff`
 *   view          `besom view`
 */
#include "support/subcommand.h"
#include "support/support.h"

#include <besom.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct subcommand *const subcommands[] = {
    &run_subcommand,    &status_subcommand, &control_subcommand, &audit_subcommand,
    &pauses_subcommand, &leaks_subcommand,  &profile_subcommand, &snapshot_subcommand,
    &why_subcommand,    &diff_subcommand,   &view_subcommand,
};

static void print_help(FILE *out)
{
    fputs("Usage: besom COMMAND [OPTIONS] -- PROGRAM [ARGUMENTS]\n\n"
          "Besom is a garbage collector for unmodified C programs.\n\nCommands:\n",
          out);
    for (size_t index = 0; index < COUNT_OF(subcommands); index++)
        fprintf(out, "  %-9s %s\n", subcommands[index]->name, subcommands[index]->summary);
    fputs("\n`besom COMMAND --help` says more, and `besom --version` prints the version.\n"
          "Besom exits 125 for an error of its own, 126 for a program that it cannot run, and\n"
          "127 for one that it cannot find.\n",
          out);
}

static const struct subcommand *find_subcommand(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(subcommands); index++) {
        if (strcmp(subcommands[index]->name, name) == 0)
            return subcommands[index];
    }
    FAIL("unknown command '%s'; try `besom run -- PROGRAM`, or `besom --help`", name);
}

int main(int argc, char **argv)
{
    static struct arguments arguments;
    program_invocation_short_name = "besom";
    if (argc < 2) {
        print_help(stderr);
        return EXIT_OWN_ERROR;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("besom " BESOM_VERSION);
        return EXIT_SUCCESS;
    }
    const struct subcommand *subcommand = find_subcommand(argv[1]);
    arguments_parse(subcommand, argc - 1, argv + 1, &arguments);
    int status = subcommand->run(&arguments);
    if (fflush(stdout) != 0 || ferror(stdout))
        FAIL_WITH_ERRNO("cannot write to standard output");
    return status;
}
