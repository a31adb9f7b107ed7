/* A snapshot goes through each subcommand that reads one. */
#include "fuzzer.h"

#include "subcommand.h"
#include "support.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* Each flag that names a file to write is given `output`. */
static void run(const struct subcommand *subcommand, const char *path, const char *operand,
                const char *output)
{
    const char *operands[] = { path, operand };
    struct arguments arguments = { .files = { operands, operand ? 2 : 1 } };
    const char *suppressions = "tests/fuzz/snapshot.supp";
    for (size_t index = 0; index < MOST_FLAGS && subcommand->flags[index].name; index++) {
        const char *name = subcommand->flags[index].name;
        if (strcmp(name, "suppressions") == 0)
            arguments.repeats[index] = (struct words){ &suppressions, 1 };
        else if (strstr("json folded gen-suppressions output", name))
            arguments.flags[index] = output;
    }
    int status = subcommand->run(&arguments);
    REQUIRE(status == EXIT_SUCCESS || status == EXIT_LEAKS);
}

void fuzz_file(const char *path)
{
    char output[32];
    snprintf(output, sizeof output, "/proc/self/fd/%d", memfd_create("output", 0));
    run(&leaks_subcommand, path, NULL, output);
    may_refuse = false;
    run(&leaks_subcommand, path, path, output);
    run(&diff_subcommand, path, path, output);
    run(&view_subcommand, path, NULL, output);
    may_refuse = true;
    run(&why_subcommand, path, "malloc", output);
}
