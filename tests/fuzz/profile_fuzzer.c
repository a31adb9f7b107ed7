/* A stored profile goes through `besom profile`, and comes out in every form. */
#include "fuzzer.h"

#include "support/subcommand.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

void fuzz_file(const char *path)
{
    char output[32];
    snprintf(output, sizeof output, "/proc/self/fd/%d", memfd_create("output", 0));
    const char *files[] = { path, path };
    struct arguments arguments = { .files = { files, 2 } };
    for (size_t index = 0; profile_subcommand.flags[index].name; index++) {
        if (strstr("json html folded pprof", profile_subcommand.flags[index].name))
            arguments.flags[index] = output;
    }
    REQUIRE(profile_subcommand.run(&arguments) == EXIT_SUCCESS);
}
