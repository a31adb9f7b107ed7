#include "launch/launch.h"
#include "support/subcommand.h"

static int run(const struct arguments *arguments)
{
    launch_in_place(arguments->program);
}

const struct subcommand run_subcommand = {
    .name = "run",
    .summary = "run a program under the collector",
    .description =
        "Runs PROGRAM, and the programs that it starts, with Besom in place of malloc, so\n"
        "that what they leak is reclaimed. The exit status is the program's.\n",
    .run = run,
};
